/* Preloaded after libtutti.so, it makes the native Allreduce and long Bcasts slow. */
#include <mpi.h>
#include <unistd.h>

int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  usleep(2000);
  return PMPI_Allreduce(from, to, count, type, op, comm);
}

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  if (count > 1) {
    usleep(200);
  }
  return PMPI_Bcast(data, count, type, root, comm);
}
