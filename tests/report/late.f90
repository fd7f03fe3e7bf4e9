! Rank 1 sleeps before the second of two calls that reach Tutti from one place in the MPI's binding.
program late
  use mpi
  implicit none
  integer :: rank, error, value = 0, status(MPI_STATUS_SIZE)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Sendrecv_replace(value, 1, MPI_INTEGER, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD, status, error)
  if (rank == 1) call sleep(1)
  call MPI_Sendrecv_replace(value, 1, MPI_INTEGER, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD, status, error) ! /* second */
  call MPI_Finalize(error)
end program
