/* Mocks of Open MPI 6's libraries, over an older Open MPI that stands for libopen_mpi.so.
 *
 * With C_LIBRARY this is libmpi.so, which has the functions but not the predefined handles. With
 * FORTRAN_LIBRARY it has procedures that take descriptors of arrays. Otherwise it is a program that
 * calls those. */
#include <dlfcn.h>
#include <mpi.h>

#include "checks.h"

struct descriptor {
  int unknown_to_tutti;
  int* data;
};

void mpi_allreduce_f08ts_(const struct descriptor* terms, const struct descriptor* sums);
void mpi_ibcast_fts_(const struct descriptor* buffer, MPI_Request* request);
void mpi_iallgatherv_f08ts_(const struct descriptor* all, MPI_Request* request);

#if defined(C_LIBRARY)

int PMPI_Comm_rank(MPI_Comm comm, int* rank) {
  return ((int (*)(MPI_Comm, int*))dlsym(RTLD_NEXT, "PMPI_Comm_rank"))(comm, rank);
}

#elif defined(FORTRAN_LIBRARY)

void mpi_allreduce_f08ts_(const struct descriptor* terms, const struct descriptor* sums) {
  PMPI_Allreduce(terms->data, sums->data, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

void mpi_ibcast_fts_(const struct descriptor* buffer, MPI_Request* request) {
  PMPI_Ibcast(buffer->data, 1, MPI_INT, 1, MPI_COMM_WORLD, request);
}

void mpi_iallgatherv_f08ts_(const struct descriptor* all, MPI_Request* request) {
  static const int counts[] = {1, 1};
  static const int places[] = {0, 1};
  PMPI_Iallgatherv(MPI_IN_PLACE, 1, MPI_INT, all->data, counts, places, MPI_INT, MPI_COMM_WORLD,
                   request);
}

#else

int main(void) {
  int rank = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int term = rank + 1;
  int sum = 0;
  /* Ranks may make one call in different languages. */
  if (rank == 0) {
    mpi_allreduce_f08ts_(&(struct descriptor){0, &term}, &(struct descriptor){0, &sum});
  } else {
    MPI_Allreduce(&term, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
  CHECK(sum == 3 && has_counted(1, 0));

  MPI_Request request = MPI_REQUEST_NULL;
  mpi_ibcast_fts_(&(struct descriptor){0, &term}, &request);
  PMPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(term == 2 && has_counted(2, 0));

  int all[] = {rank + 5, rank + 5};
  mpi_iallgatherv_f08ts_(&(struct descriptor){0, all}, &request);
  PMPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(all[0] == 5 && all[1] == 6 && has_counted(2, 0));
  return MPI_Finalize();
}

#endif
