/* Communicators share their plans, but a new one must not get another's verdicts: its other ranks
 * may have been in other communicators. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#include "tutti.h"

enum { generations = 20, calls = 150, count = 50000 };

int main(int argc, char** argv) {
  static double values[count];
  MPI_Init(&argc, &argv);
  const char* favourite = NULL;
  int upsets = 0;
  for (int generation = 0; generation < generations && upsets < 2; ++generation) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int call = 0; call < calls; ++call) {
      MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, comm);
      favourite = favourite != NULL ? favourite : tutti_last_parameters();
      if (call == 0 && strcmp(favourite, tutti_last_parameters()) != 0) {
        fprintf(stderr, "a first call has %s, not %s\n", tutti_last_parameters(), favourite);
        MPI_Abort(MPI_COMM_WORLD, 3);
      }
    }
    upsets += strcmp(favourite, tutti_last_parameters()) != 0;
    MPI_Comm_free(&comm);
  }
  printf("%d upsets\n", upsets);
  MPI_Finalize();
  return 0;
}
