/* Preloaded after libtutti.so, it makes the native Allreduce take 2 ms longer. */
#include <mpi.h>
#include <unistd.h>

int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  usleep(2000);
  return PMPI_Allreduce(from, to, count, type, op, comm);
}
