/* A program that uses Open MPI 5's fault tolerance: it revokes a communicator, then loses a rank
 * and goes on without it. It takes three ranks. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>

/* It needs mpi.h first. */
#include <mpi-ext.h>

static int class_of(int error) {
  int class = MPI_SUCCESS;
  MPI_Error_class(error, &class);
  return class;
}

int main(void) {
  int rank = 0;
  int one = 1;
  int sum = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    MPIX_Comm_revoke(comm);
  }
  const int revoked = class_of(MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm));

  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 2) {
    raise(SIGKILL);
  }
  /* Nothing can come from that rank, so this returns once it is known to be gone. */
  MPI_Recv(&sum, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPIX_Comm_shrink(MPI_COMM_WORLD, &comm);
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
  printf("revoked: %d, ranks left: %d\n", revoked == MPIX_ERR_REVOKED, sum);
  fflush(stdout);
  MPI_Finalize();
  return 0;
}
