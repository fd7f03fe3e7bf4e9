! Each collective on two ranks, in the binding of the subroutine that includes this.
HANDLE(MPI_Datatype) :: pair, absolute, pairs(2), integers(2)
HANDLE(MPI_Comm) :: ring
HANDLE(MPI_Op) :: weighted
HANDLE(MPI_Request) :: request, requests(2)
logical :: is_done
integer :: ones(2) = 1, twos(2) = 2, sources(2) = [8, 0], places(2) = [16, 4]
integer(MPI_ADDRESS_KIND) :: address(1)
integer :: own, e
integer, parameter :: counts(2) = [1, 2], offsets(2) = [3, 0]

if (only_constructs) then
  call construct()
  return
end if

own = counts(rank + 1)
call MPI_Type_contiguous(2, MPI_INTEGER, pair, e)
call MPI_Type_commit(pair, e)
e = -1

call MPI_Barrier(MPI_COMM_WORLD, e)
call expect(e, '00000000', '00000000')
call MPI_Allreduce(in, out, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
call expect(e, '68000000', '68000000')
call MPI_Reduce(in, out, 2, MPI_INTEGER, MPI_SUM, 1, MPI_COMM_WORLD, e)
call expect(e, '00000000', '68000000')
call MPI_Scan(in, out, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
call expect(e, '12000000', '68000000')
call MPI_Exscan(in, out, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
if (rank == 0) out = 0
call expect(e, '00000000', '12000000')
call MPI_Reduce_scatter_block(in, out, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
call expect(e, '68000000', 'AC000000')
call MPI_Reduce_scatter(in, out, counts, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
call expect(e, '60000000', '8A000000')
call MPI_Allgather(in, 2, MPI_INTEGER, out, 1, pair, MPI_COMM_WORLD, e)
call expect(e, '12560000', '12560000')
call MPI_Alltoall(in, 2, MPI_INTEGER, out, 1, pair, MPI_COMM_WORLD, e)
call expect(e, '12560000', '34780000')
call MPI_Gather(in, 2, MPI_INTEGER, out, 1, pair, 1, MPI_COMM_WORLD, e)
call expect(e, '00000000', '12560000')
call MPI_Scatter(in, 2, MPI_INTEGER, out, 1, pair, 1, MPI_COMM_WORLD, e)
call expect(e, '56000000', '78000000')
call MPI_Allgatherv(in, 2 * own, MPI_INTEGER, out, counts, offsets, pair, MPI_COMM_WORLD, e)
call expect(e, '56780012', '56780012')
call MPI_Gatherv(in, 2 * own, MPI_INTEGER, out, counts, offsets, pair, 1, MPI_COMM_WORLD, e)
call expect(e, '00000000', '56780012')
call MPI_Scatterv(in, counts, offsets, pair, out, 2 * own, MPI_INTEGER, 1, MPI_COMM_WORLD, e)
call expect(e, 'BC000000', '56780000')
call MPI_Alltoallv(in, counts, offsets, pair, out, [2 * own, 2 * own], [4, 0], MPI_INTEGER, &
                   MPI_COMM_WORLD, e)
call expect(e, 'BC007800', '56781234')

call MPI_Ibarrier(MPI_COMM_WORLD, request, e)
call MPI_Wait(request, MPI_STATUS_IGNORE, e)
call expect(e, '00000000', '00000000')
out(1:2) = in(1:2)
call MPI_Iallreduce(MPI_IN_PLACE, out, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request, e)
call MPI_Wait(request, MPI_STATUS_IGNORE, e)
call expect(e, '68000000', '68000000')
pairs = pair
integers = MPI_INTEGER
call MPI_Alltoallw(in, ones, sources, pairs, out, twos, places, integers, MPI_COMM_WORLD, e)
call expect(e, '07803400', '05601200')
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
