! Each collective on two ranks, in the binding of the subroutine that includes this.
HANDLE(MPI_Datatype) :: pair, absolute, pairs(2), integers(2)
HANDLE(MPI_Comm) :: ring, graph
HANDLE(MPI_Op) :: weighted
HANDLE(MPI_Request) :: request, requests(2)
logical :: is_done
integer :: ones(2) = 1, twos(2) = 2, sources(2) = [8, 0], places(2) = [16, 4]
integer(MPI_ADDRESS_KIND) :: address(1)
integer(MPI_ADDRESS_KIND) :: from_byte(1) = 8, to_byte(1) = 16
integer :: own, e, other_e, counts(2) = [1, 2], offsets(2) = [3, 0], halves(2) = [4, 0], owns(2)

if (only_constructs) then
  call construct()
  return
end if

own = 2 * counts(rank + 1)
owns = own
call MPI_Type_contiguous(2, MPI_INTEGER, pair, e)
call MPI_Type_commit(pair, e)
pairs = pair
integers = MPI_INTEGER
call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [1 - rank], ones, 1, [1 - rank], ones, &
                                    MPI_INFO_NULL, .false., graph, e)
e = -1

! The preprocessor is the traditional one, in which an empty comment joins two words.
#define IN_FORM(name) MPI_/**/name
#define LAST e
#define COMPLETE continue
#include "fortran_collectives.inc"

#define IN_FORM(name) MPI_I/**/name
#define LAST request, e
#define COMPLETE call MPI_Wait(request, MPI_STATUS_IGNORE, other_e)
#include "fortran_collectives.inc"

#define IN_FORM(name) PERSISTENT(name)
#define LAST MPI_INFO_NULL, request, e
#define COMPLETE call MPI_Start(request, other_e); call MPI_Wait(request, MPI_STATUS_IGNORE, other_e); call MPI_Request_free(request, other_e)
#include "fortran_collectives.inc"

call MPI_Comm_free(graph, e)

out(1:2) = in(1:2)
call MPI_Iallreduce(MPI_IN_PLACE, out, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request, e)
call MPI_Wait(request, MPI_STATUS_IGNORE, e)
call expect(e, '68000000', '68000000')
call MPI_Ialltoallw(in, ones, sources, pairs, out, twos, places, integers, MPI_COMM_WORLD, requests(1), e)
call MPI_Irecv(own, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, requests(2), e)
call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
if (requests(1) /= MPI_REQUEST_NULL) error stop 'a request is left'
call expect(e, '07803400', '05601200')
call MPI_Cart_create(MPI_COMM_WORLD, 1, [2], [.true.], .false., ring, e)
call MPI_Neighbor_alltoall(in, 2, MPI_INTEGER, out, 1, pair, ring, e)
call expect(e, '78560000', '34120000')
call MPI_Comm_free(ring, e)
call MPI_Ibarrier(MPI_COMM_WORLD, request, e)
is_done = .false.
do while (.not. is_done)
  call MPI_Test(request, is_done, MPI_STATUS_IGNORE, e)
end do
call expect(e, '00000000', '00000000')

! MPI_IN_PLACE, with a null type in the arguments that it makes unused.
out(1:2) = in(1:2)
call MPI_Allreduce(MPI_IN_PLACE, out, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
call expect(e, '68000000', '68000000')
out(1:4) = in(1:4)
call MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out, 1, pair, MPI_COMM_WORLD, e)
call expect(e, '12560000', '34780000')
if (rank == 0) then
  call MPI_Scatter(in, 1, pair, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD, e)
else
  call MPI_Scatter(in, 0, MPI_DATATYPE_NULL, out, 1, pair, 0, MPI_COMM_WORLD, e)
end if
call expect(e, '00000000', '34000000')

call MPI_Get_address(out(3), address(1), e)
call MPI_Type_create_hindexed(1, [2], address, MPI_INTEGER, absolute, e)
call MPI_Type_commit(absolute, e)
out(3:4) = in(1:2)
call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, MPI_COMM_WORLD, e)
call expect(e, '00560000', '00560000')

call MPI_Op_create(USER_FUNCTION, .false., weighted, e)
call MPI_Allreduce(in, out, 2, MPI_INTEGER, weighted, MPI_COMM_WORLD, e)
call expect(e, '7A000000', '7A000000')

call MPI_Op_free(weighted, e)
call MPI_Type_free(absolute, e)
call MPI_Type_free(pair, e)
