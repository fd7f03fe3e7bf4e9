/* A serial MPI with handles of its own, and a program that uses it. With PROFILING it passes for a
 * real MPI of an unknown ABI. */
int MPI_Init(int* argc, char*** argv) { return argc != 0 || argv != 0; }

int MPI_Allreduce(const void* send, void* receive, int count, int type, int op, int comm) {
  *(int*)receive = *(const int*)send;
  return count != 1 || type != 2 || op != 3 || comm != 4;
}

void mpi_barrier_(const int* comm, int* error) { *error = *comm != 4; }

#ifdef PROFILING
int PMPI_Comm_rank(int comm, int* rank) {
  *rank = 0;
  return comm != 4;
}
#endif

int run(void) {
  const int comm = 4;
  const int value = 42;
  int sum = 0;
  int error = 1;
  if (MPI_Init(0, 0) != 0 || MPI_Allreduce(&value, &sum, 1, 2, 3, comm) != 0) {
    return 1;
  }
  mpi_barrier_(&comm, &error);
  return sum != value || error != 0;
}
