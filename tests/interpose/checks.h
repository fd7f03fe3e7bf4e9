/* For test programs that are built without Tutti, and find its counters once it is preloaded. */
#ifndef TUTTI_TESTS_CHECKS_H
#define TUTTI_TESTS_CHECKS_H

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((weak)) uint64_t tutti_calls_served(void);
__attribute__((weak)) uint64_t tutti_calls_passed(void);

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)

static inline void check(int holds, const char* condition, const char* file, int line) {
  if (!holds) {
    fprintf(stderr, "FAIL: %s:%d: %s\n", file, line, condition);
    exit(1);
  }
}

static inline int has_counted(uint64_t served, uint64_t passed) {
  return tutti_calls_served() == served && tutti_calls_passed() == passed;
}

/* Makes one MPI_Allreduce, and says whether its result was right. */
static inline int adds_ranks(MPI_Comm comm) {
  int rank = 0;
  int size = 0;
  int sum = -1;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
  return sum == size * (size - 1) / 2;
}

#endif
