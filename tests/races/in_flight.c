/* in-flight every|ahead|sums|votes CALLS: non-blocking calls and those with edges, between
 * barriers. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { most_ranks = 8, burst = 1000 };

static int rank;
static int ranks;
static MPI_Comm ring;

static void expect(int holds, const char* collective, int call) {
  if (!holds) {
    fprintf(stderr, "call %d of %s is wrong on rank %d\n", call, collective, rank);
    MPI_Abort(MPI_COMM_WORLD, 3);
  }
}

static void expect_neighbours(const int heard[2], const char* collective, int call) {
  expect(heard[0] == -call - (rank + ranks - 1) % ranks && heard[1] == call + (rank + 1) % ranks,
         collective, call);
}

static void with_edges(int call) {
  const int told[2] = {call + rank, -call - rank};
  int heard[2] = {0};
  MPI_Neighbor_alltoall(told, 1, MPI_INT, heard, 1, MPI_INT, ring);
  expect_neighbours(heard, "Neighbor_alltoall", call);

  int in[most_ranks];
  int out[most_ranks];
  int counts[most_ranks];
  int places[most_ranks];
  MPI_Datatype types[most_ranks];
  for (int peer = 0; peer < ranks; ++peer) {
    in[peer] = call + rank * ranks + peer;
    counts[peer] = 1;
    places[peer] = peer * (int)sizeof(int);
    types[peer] = MPI_INT;
  }
  MPI_Alltoallw(in, counts, places, types, out, counts, places, types, ring);
  for (int peer = 0; peer < ranks; ++peer) {
    expect(out[peer] == call + peer * ranks + rank, "Alltoallw", call);
  }
}

/* Some of the calls are open while the ranks meet. */
static void every(int call) {
  enum { open = 4 };
  MPI_Request requests[open];
  const int told[2] = {call + rank, -call - rank};
  int heard[2] = {0};
  int sum = 0;
  int news = rank == call % ranks ? call : -1;
  MPI_Iallreduce(told, &sum, 1, MPI_INT, MPI_SUM, ring, &requests[0]);
  MPI_Ibcast(&news, 1, MPI_INT, call % ranks, ring, &requests[1]);
  if (call % 7 == 0) {
    MPI_Barrier(ring);
  }
  MPI_Ineighbor_alltoall(told, 1, MPI_INT, heard, 1, MPI_INT, ring, &requests[2]);
  MPI_Ibarrier(ring, &requests[3]);
  for (int are_done = 0; call % 2 == 0 && !are_done;) {
    MPI_Testall(open, requests, &are_done, MPI_STATUSES_IGNORE);
  }
  MPI_Waitall(open, requests, MPI_STATUSES_IGNORE);
  expect(sum == ranks * call + ranks * (ranks - 1) / 2, "Iallreduce", call);
  expect(news == call, "Ibcast", call);
  expect_neighbours(heard, "Ineighbor_alltoall", call);
  with_edges(call);
}

/* The last rank starts a burst of calls only once rank 0 has started them all. */
static void ahead(int call) {
  static MPI_Request requests[burst];
  static int sums[burst];
  if (rank == ranks - 1) {
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, ring, MPI_STATUS_IGNORE);
  }
  for (int index = 0; index < burst; ++index) {
    sums[index] = index;
    MPI_Iallreduce(MPI_IN_PLACE, &sums[index], 1, MPI_INT, MPI_SUM, ring, &requests[index]);
  }
  if (rank == 0) {
    MPI_Send(NULL, 0, MPI_BYTE, ranks - 1, 0, ring);
  }
  MPI_Waitall(burst, requests, MPI_STATUSES_IGNORE);
  for (int index = 0; index < burst; ++index) {
    expect(sums[index] == ranks * index, "Iallreduce", call);
  }
  MPI_Barrier(ring);
}

static void sums(int call) {
  double sum = call;
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, ring, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect(sum == ranks * call, "Iallreduce", call);
  MPI_Barrier(ring);
}

static void votes(int call) {
  int most = call - rank;
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, &most, 1, MPI_INT, MPI_MAX, ring, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect(most == call, "Iallreduce", call);
  if (call % 100 == 0) {
    MPI_Barrier(ring);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int is_periodic = 1;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &is_periodic, 0, &ring);
  void (*const step)(int) = strcmp(argv[1], "every") == 0   ? every
                            : strcmp(argv[1], "ahead") == 0 ? ahead
                            : strcmp(argv[1], "votes") == 0 ? votes
                                                            : sums;
  const int calls = (int)strtol(argv[2], NULL, 10);
  for (int call = 0; call < calls; ++call) {
    step(call);
  }
  MPI_Finalize();
  return 0;
}
