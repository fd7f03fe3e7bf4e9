/* A PMPI tool that prints each call that reaches it. With NO_COLLECTIVES it takes none of them,
 * like a profiler of I/O. */
#include <mpi.h>
#include <stdio.h>

int MPI_Init(int* argc, char*** argv) {
  const int error = PMPI_Init(argc, argv);
  fputs("profiler: Init\n", stderr);
#ifndef NO_COLLECTIVES
  /* If Tutti comes first, it has not yet started when this comes back to it. */
  int zero = 0;
  MPI_Bcast(&zero, 1, MPI_INT, 0, MPI_COMM_SELF);
#endif
  return error;
}

#ifndef NO_COLLECTIVES
int MPI_Allreduce(const void* send, void* receive, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  fputs("profiler: Allreduce\n", stderr);
  return PMPI_Allreduce(send, receive, count, type, op, comm);
}

int MPI_Barrier(MPI_Comm comm) {
  fputs("profiler: Barrier\n", stderr);
  return PMPI_Barrier(comm);
}
#endif

int MPI_Send(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  fputs("profiler: Send\n", stderr);
  return PMPI_Send(data, count, type, to, tag, comm);
}

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* made) {
  fputs("profiler: Comm_split\n", stderr);
  return PMPI_Comm_split(comm, color, key, made);
}

int MPI_Finalize(void) {
  fputs("profiler: Finalize\n", stderr);
  return PMPI_Finalize();
}
