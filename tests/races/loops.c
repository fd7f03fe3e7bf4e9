/* loops allgather|sums|abort CALLS: one kind of call, many times over. */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { most_ranks = 8, longest = 20000 };

static int rank;
static int ranks;

static void gather_numbers(int call) {
  const int own = call + rank;
  int all[most_ranks];
  MPI_Allgather(&own, 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD);
  for (int other = 0; other < ranks; ++other) {
    if (all[other] != call + other) {
      MPI_Abort(MPI_COMM_WORLD, 3);
    }
  }
}

/* Sums whose bits depend on their order, some of them in place. */
static uint64_t hash_of_sums(int call, uint64_t hash) {
  static double values[longest];
  static double sums[longest];
  const int counts[] = {1, 300, 3000, longest};
  const int count = counts[call % 4];
  for (int index = 0; index < count; ++index) {
    sums[index] = values[index] = 1.0 / (1 + (call * 31 + index * 7 + rank * rank * 131) % 1009);
  }
  MPI_Allreduce(call % 3 == 0 ? MPI_IN_PLACE : values, sums, count, MPI_DOUBLE, MPI_SUM,
                MPI_COMM_WORLD);
  for (int index = 0; index < count; ++index) {
    uint64_t bits = 0;
    memcpy(&bits, &sums[index], sizeof bits);
    hash = (hash ^ bits) * 0x100000001b3;
  }
  return hash;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const char* kind = argv[1];
  const long calls = strtol(argv[2], NULL, 10);
  uint64_t hash = 0;
  for (int call = 0; call < calls; ++call) {
    if (strcmp(kind, "sums") == 0) {
      hash = hash_of_sums(call, hash);
      continue;
    }
    gather_numbers(call);
  }
  if (strcmp(kind, "abort") == 0 && rank == 0) {
    MPI_Abort(MPI_COMM_WORLD, 4);
  }
  printf("hash %" PRIx64 "\n", hash);
  MPI_Finalize();
  return 0;
}
