! Every collective in every form through mpif.h, `use mpi` and `use mpi_f08`, with the two ranks in
! the same and in different bindings. Each call must be served, and counted once. START picks how MPI
! is started, or else the test of constructors.
module checks
  use, intrinsic :: iso_c_binding
  implicit none
  integer :: rank, in(8)
  logical :: only_constructs
  integer, volatile :: out(8) = 0
  integer(c_int64_t) :: calls = 0

  interface
    integer(c_int64_t) function tutti_calls_served() bind(c)
      import
    end function
    integer(c_int64_t) function tutti_calls_passed() bind(c)
      import
    end function
  end interface

contains

  ! The expected outputs are written as hexadecimal digits, with 0 for untouched.
  subroutine expect(error, on_rank_0, on_rank_1)
    integer, intent(inout) :: error
    character(len=8), intent(in) :: on_rank_0, on_rank_1
    character(len=8) :: got
    calls = calls + 1
    write (got, '(8z1)') out
    if (got /= merge(on_rank_0, on_rank_1, rank == 0)) then
      print *, 'call', calls, 'on rank', rank, 'gave ', got
      error stop 'wrong result'
    end if
    if (error /= 0) error stop 'ierror is not MPI_SUCCESS'
    if (tutti_calls_served() /= calls) error stop 'a call was not served exactly once'
    if (tutti_calls_passed() /= 0) error stop 'a call was passed on'
    error = -1
    out = 0
  end subroutine

  ! The recorder counts communicators in place of served calls.
  subroutine expect_made()
    calls = calls + 1
    if (tutti_calls_served() /= calls) error stop 'a constructor was not seen exactly once'
  end subroutine

  ! It does not commute, so it shows the order of its operands.
  subroutine weigh(left, right, length, datatype)
    integer :: length, datatype, left(length), right(length)
    right = 2 * left + right
  end subroutine

  subroutine weigh_f08(left, right, length, datatype)
    use mpi_f08, only: MPI_Datatype
    type(c_ptr), value :: left, right
    integer :: length
    type(MPI_Datatype) :: datatype
    integer, pointer :: left_values(:), right_values(:)
    call c_f_pointer(left, left_values, [length])
    call c_f_pointer(right, right_values, [length])
    call weigh(left_values, right_values, length, datatype%MPI_VAL)
  end subroutine
end module

#ifdef PERSISTENT_IS_EXTENSION
#define PERSISTENT(name) MPIX_/**/name/**/_init
#else
#define PERSISTENT(name) MPI_/**/name/**/_init
#endif

#define HANDLE(kind) integer
#define USER_FUNCTION weigh

subroutine with_mpif_h()
  use checks
  implicit none
  include 'mpif.h'
#include "fortran_calls.inc"
contains
#include "fortran_constructors.inc"
end subroutine

subroutine with_use_mpi()
  use checks
  use mpi
  implicit none
#include "fortran_calls.inc"
contains
#include "fortran_constructors.inc"
end subroutine

#undef HANDLE
#undef USER_FUNCTION
#define HANDLE(kind) type(kind)
#define USER_FUNCTION weigh_f08

subroutine with_use_mpi_f08()
  use checks
  use mpi_f08
#ifdef PERSISTENT_IS_EXTENSION
  use mpi_f08_ext
#endif
  implicit none
#include "fortran_calls.inc"
contains
#include "fortran_constructors.inc"
end subroutine

subroutine with_what_only_f08_has()
  use checks
  use mpi_f08
  implicit none
  integer :: no_error
  call MPI_Barrier(MPI_COMM_WORLD)
  no_error = 0
  call expect(no_error, '00000000', '00000000')
  out(1:3:2) = in(1:2)
  call MPI_Bcast(out(1:3:2), 2, MPI_INTEGER, 1, MPI_COMM_WORLD)
  no_error = 0
  call expect(no_error, '50600000', '50600000')
end subroutine

subroutine start_with_use_mpi(threaded)
  use mpi
  implicit none
  logical :: threaded
  integer :: provided, error
  if (threaded) call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
  if (.not. threaded) call MPI_Init(error)
  if (error /= MPI_SUCCESS) error stop 'MPI did not start'
end subroutine

subroutine finish_with_use_mpi()
  use mpi
  implicit none
  integer :: error
  call MPI_Finalize(error)
  if (error /= MPI_SUCCESS) error stop 'MPI did not finish'
end subroutine

integer(c_int) function run() bind(c)
  use checks
  use mpi_f08
  implicit none
  character(len=20) :: start
  integer :: provided, round, i

  call get_environment_variable('START', start)
  only_constructs = start == 'constructors'
  select case (start)
  case ('init'); call start_with_use_mpi(.false.)
  case ('init_thread'); call start_with_use_mpi(.true.)
  case ('init_f08', 'constructors'); call MPI_Init()
  case ('init_thread_f08'); call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
  case default; error stop 'START is not set'
  end select
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  in = [(4 * rank + i, i = 1, 8)]

  do round = 0, 8
    select case (merge(round / 3, mod(round, 3), rank == 0))
    case (0); call with_mpif_h()
    case (1); call with_use_mpi()
    case (2); call with_use_mpi_f08()
    end select
  end do
  if (.not. only_constructs) call with_what_only_f08_has()
  if (start == 'init' .or. start == 'init_thread') then
    call finish_with_use_mpi()
  else
    call MPI_Finalize()
  end if
  run = 0
end function

program linked
  use, intrinsic :: iso_c_binding
  implicit none
  interface
    integer(c_int) function run() bind(c)
      import
    end function
  end interface
  if (run() /= 0) error stop
end program
