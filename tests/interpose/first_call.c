/* Makes the call that its argument names straight after Init, and says so if that call returns:
 * no call of a rank without Tutti may match the roll call of those with it. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const char* call = argv[1];
  int one = 1;
  int result[16] = {0};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm copy = MPI_COMM_NULL;
  if (strcmp(call, "allreduce") == 0) {
    MPI_Allreduce(&one, result, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  } else if (strcmp(call, "iallreduce") == 0) {
    MPI_Iallreduce(&one, result, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  } else if (strcmp(call, "ibarrier") == 0) {
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
  } else if (strcmp(call, "dup") == 0) {
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  } else if (strcmp(call, "wildcard") == 0) {
    MPI_Irecv(result, 16, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  } else {
    return MPI_Finalize();
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  printf("%s returned %d\n", call, result[0]);
  fflush(stdout);
  return MPI_Finalize();
}
