/* one-way every|ahead|roomy|phases CALLS: calls that a rank may leave early, with a
 * barrier after each burst of them, at which the ranks can vote. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { most_ranks = 40, longest = 20000, burst = 50 };

static int rank;
static int ranks;
static int in[most_ranks * longest];
static int out[most_ranks * longest];

static void expect(int holds, const char* collective, int call) {
  if (!holds) {
    fprintf(stderr, "call %d of %s is wrong on rank %d\n", call, collective, rank);
    MPI_Abort(MPI_COMM_WORLD, 3);
  }
}

/* Only the last int of each block counts. */
static void bcast(int call, int root, int count, int room) {
  out[count - 1] = rank == root ? call : -1;
  MPI_Bcast(out, rank == root ? count : room, MPI_INT, root, MPI_COMM_WORLD);
  expect(out[count - 1] == call, "Bcast", call);
}

static void reduce(int call, int root) {
  const int own = call + rank;
  int sum = -1;
  MPI_Reduce(&own, &sum, 1, MPI_INT, MPI_SUM, root, MPI_COMM_WORLD);
  expect(rank != root || sum == ranks * call + ranks * (ranks - 1) / 2, "Reduce", call);
}

static void scan(int call) {
  int sum = -1;
  MPI_Scan(&call, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  expect(sum == call * (rank + 1), "Scan", call);
  MPI_Exscan(&call, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  expect(rank == 0 || sum == call * rank, "Exscan", call);
}

static void gather_and_scatter(int call, int root) {
  int own = call + rank;
  MPI_Gather(&own, 1, MPI_INT, out, 1, MPI_INT, root, MPI_COMM_WORLD);
  own = -1;
  MPI_Scatter(out, 1, MPI_INT, &own, 1, MPI_INT, root, MPI_COMM_WORLD);
  expect(own == call + rank, "Gather or Scatter", call);
}

/* Blocks are empty, short or long, so that no two ranks see the same call. */
static int count_between(int one, int other, int call) {
  const int counts[] = {0, 1, 3, 0, 2, 1, longest};
  return counts[(one + other + call / 2) % 7];
}

static void uneven(int call, int root) {
  int counts[most_ranks] = {0};
  int places[most_ranks] = {0};
  for (int peer = 0; peer < ranks; ++peer) {
    counts[peer] = count_between(rank, peer, call);
    places[peer] = (peer + 1) * longest - counts[peer];
    in[(peer + 1) * longest - 1] = call + rank;
  }
  MPI_Alltoallv(in, counts, places, MPI_INT, out, counts, places, MPI_INT, MPI_COMM_WORLD);
  for (int peer = 0; peer < ranks; ++peer) {
    expect(counts[peer] == 0 || out[(peer + 1) * longest - 1] == call + peer, "Alltoallv", call);
  }
  int* block = &in[places[root]];
  in[(root + 1) * longest - 1] = -call - rank;
  MPI_Gatherv(block, counts[root], MPI_INT, out, counts, places, MPI_INT, root, MPI_COMM_WORLD);
  in[(root + 1) * longest - 1] = 1;
  MPI_Scatterv(out, counts, places, MPI_INT, block, counts[root], MPI_INT, root, MPI_COMM_WORLD);
  expect(counts[root] == 0 || block[counts[root] - 1] == -call - rank, "Gatherv or Scatterv", call);
}

static void every(int call) {
  const int root = call / 3 % ranks;
  const int count = call % 5 == 0 ? longest : 1;
  bcast(call, root, count, count);
  reduce(call, root);
  scan(call);
  gather_and_scatter(call, root);
  uneven(call, root);
}

/* The last rank begins a burst of calls only once rank 0 has finished it. */
static void ahead(int first) {
  if (first % burst != 0) {
    return;
  }
  if (rank == ranks - 1) {
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  for (int call = first; call < first + burst; ++call) {
    first / burst % 2 == 0 ? bcast(call, 0, 1, 1) : reduce(call, ranks - 1);
  }
  if (rank == 0) {
    MPI_Send(NULL, 0, MPI_BYTE, ranks - 1, 0, MPI_COMM_WORLD);
  }
}

static void meet_after_burst(int call) {
  if (call % burst == burst - 1) {
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const char* kind = argv[1];
  const int calls = (int)strtol(argv[2], NULL, 10);
  for (int call = 0; call < calls; ++call) {
    if (strcmp(kind, "every") == 0) {
      every(call);
    } else if (strcmp(kind, "ahead") == 0) {
      ahead(call);
    } else {
      bcast(call, 0, 1, strcmp(kind, "roomy") == 0 && rank == 1 ? longest : 1);
    }
    meet_after_burst(call);
  }
  for (int call = 0; call < calls && strcmp(kind, "phases") == 0; ++call) {
    bcast(call, 0, 4000, 4000);
    meet_after_burst(call);
  }
  MPI_Finalize();
  return 0;
}
