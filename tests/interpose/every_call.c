/* Each collective in each form, on two ranks. Where the host has the large-count calls, rank 1 uses
 * them: they are the same operation. No two arguments of a call can be swapped unnoticed. */
#include <string.h>

#include "checks.h"

static int rank;
static int in[8];
static int out[8];
static uint64_t calls;

/* Send and receive sides differ in count and type, so that a pair stands against two ints. */
static MPI_Datatype pair;

/* The expected outputs of ranks 0 and 1 are written as digits, with 0 for untouched. */
static void check_output(const char* on_rank_0, const char* on_rank_1) {
  char digits[sizeof out / sizeof *out + 1] = "";
  for (size_t index = 0; index < sizeof out / sizeof *out; ++index) {
    digits[index] = "0123456789abcdef"[out[index] & 15];
  }
  const char* expected = rank == 0 ? on_rank_0 : on_rank_1;
  if (expected != NULL && strcmp(digits, expected) != 0) {
    fprintf(stderr, "FAIL: rank %d has %s, not %s\n", rank, digits, expected);
    exit(1);
  }
  memset(out, 0, sizeof out);
}

static void expect(int error, const char* on_rank_0, const char* on_rank_1) {
  CHECK(error == MPI_SUCCESS);
  CHECK(has_counted(++calls, 0));
  check_output(on_rank_0, on_rank_1);
}

static MPI_Request request = MPI_REQUEST_NULL;

static void expect_later(int error, int is_persistent, const char* on_rank_0,
                         const char* on_rank_1) {
  CHECK(error == MPI_SUCCESS);
  CHECK(!is_persistent || MPI_Start(&request) == MPI_SUCCESS);
  CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
  CHECK(!is_persistent || MPI_Request_free(&request) == MPI_SUCCESS);
  CHECK(has_counted(++calls, 0));
  check_output(on_rank_0, on_rank_1);
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT(Name) MPI_##Name##_init
#else
#include <mpi-ext.h>
#define PERSISTENT(Name) MPIX_##Name##_init
#endif

#define ALL_FORMS(Name, name, on_rank_0, on_rank_1, ...)                     \
  expect(MPI_##Name(__VA_ARGS__), on_rank_0, on_rank_1);                     \
  expect_later(MPI_I##name(__VA_ARGS__, &request), 0, on_rank_0, on_rank_1); \
  expect_later(PERSISTENT(Name)(__VA_ARGS__, MPI_INFO_NULL, &request), 1, on_rank_0, on_rank_1)

/* In the arguments, COUNTS and OFFSETS give an array the type that the call wants. */
#if MPI_VERSION >= 4
#define LARGE_FORMS(Name, name, on_rank_0, on_rank_1, ...)                       \
  expect(MPI_##Name##_c(__VA_ARGS__), on_rank_0, on_rank_1);                     \
  expect_later(MPI_I##name##_c(__VA_ARGS__, &request), 0, on_rank_0, on_rank_1); \
  expect_later(MPI_##Name##_init_c(__VA_ARGS__, MPI_INFO_NULL, &request), 1, on_rank_0, on_rank_1)
#define IN_ANY_WIDTH(...)                            \
  if (rank == 1) {                                   \
    typedef MPI_Count count __attribute__((unused)); \
    typedef MPI_Aint offset __attribute__((unused)); \
    LARGE_FORMS(__VA_ARGS__);                        \
  } else {                                           \
    ALL_FORMS(__VA_ARGS__);                          \
  }
#else
#define IN_ANY_WIDTH ALL_FORMS
#endif

typedef int count;
typedef int offset;
#define COUNTS(...) ((const count[]){__VA_ARGS__})
#define OFFSETS(...) ((const offset[]){__VA_ARGS__})

static void reductions(MPI_Comm world) {
  IN_ANY_WIDTH(Allreduce, allreduce, "68000000", "68000000", in, out, 2, MPI_INT, MPI_SUM, world);
  IN_ANY_WIDTH(Reduce, reduce, "00000000", "68000000", in, out, 2, MPI_INT, MPI_SUM, 1, world);
  IN_ANY_WIDTH(Scan, scan, "12000000", "68000000", in, out, 2, MPI_INT, MPI_SUM, world);
  IN_ANY_WIDTH(Exscan, exscan, NULL, "12000000", in, out, 2, MPI_INT, MPI_SUM, world);
  IN_ANY_WIDTH(Reduce_scatter_block, reduce_scatter_block, "68000000", "ac000000", in, out, 2,
               MPI_INT, MPI_SUM, world);
  IN_ANY_WIDTH(Reduce_scatter, reduce_scatter, "60000000", "8a000000", in, out, COUNTS(1, 2),
               MPI_INT, MPI_SUM, world);
}

static void even_blocks(MPI_Comm world) {
  ALL_FORMS(Barrier, barrier, "00000000", "00000000", world);
  IN_ANY_WIDTH(Bcast, bcast, "56000000", "00000000", rank == 1 ? in : out, 2, MPI_INT, 1, world);
  IN_ANY_WIDTH(Allgather, allgather, "12560000", "12560000", in, 2, MPI_INT, out, 1, pair, world);
  IN_ANY_WIDTH(Alltoall, alltoall, "12560000", "34780000", in, 2, MPI_INT, out, 1, pair, world);
  IN_ANY_WIDTH(Gather, gather, "00000000", "12560000", in, 2, MPI_INT, out, 1, pair, 1, world);
  IN_ANY_WIDTH(Scatter, scatter, "56000000", "78000000", in, 2, MPI_INT, out, 1, pair, 1, world);
}

static void uneven_blocks(MPI_Comm world) {
  const int own = rank == 0 ? 2 : 4;
  IN_ANY_WIDTH(Allgatherv, allgatherv, "56780012", "56780012", in, own, MPI_INT, out, COUNTS(1, 2),
               OFFSETS(3, 0), pair, world);
  IN_ANY_WIDTH(Gatherv, gatherv, "00000000", "56780012", in, own, MPI_INT, out, COUNTS(1, 2),
               OFFSETS(3, 0), pair, 1, world);
  IN_ANY_WIDTH(Scatterv, scatterv, "bc000000", "56780000", in, COUNTS(1, 2), OFFSETS(3, 0), pair,
               out, own, MPI_INT, 1, world);
  IN_ANY_WIDTH(Alltoallv, alltoallv, "bc007800", "56781234", in, COUNTS(1, 2), OFFSETS(3, 0), pair,
               out, COUNTS(own, own), OFFSETS(4, 0), MPI_INT, world);
}

static void calls_with_edges(MPI_Comm world) {
  const MPI_Datatype pairs[] = {pair, pair};
  const MPI_Datatype ints[] = {MPI_INT, MPI_INT};
  IN_ANY_WIDTH(Alltoallw, alltoallw, "07803400", "05601200", in, COUNTS(1, 1), OFFSETS(8, 0), pairs,
               out, COUNTS(2, 2), OFFSETS(16, 4), ints, world);

  MPI_Comm graph = MPI_COMM_NULL;
  const int other = 1 - rank;
  const int weight = 1;
  MPI_Dist_graph_create_adjacent(world, 1, &other, &weight, 1, &other, &weight, MPI_INFO_NULL, 0,
                                 &graph);
  const MPI_Aint from_byte = 8;
  const MPI_Aint to_byte = 16;
  IN_ANY_WIDTH(Neighbor_allgather, neighbor_allgather, "56000000", "12000000", in, 2, MPI_INT, out,
               1, pair, graph);
  IN_ANY_WIDTH(Neighbor_alltoall, neighbor_alltoall, "56000000", "12000000", in, 2, MPI_INT, out, 1,
               pair, graph);
  IN_ANY_WIDTH(Neighbor_allgatherv, neighbor_allgatherv, "00000056", "00000012", in, 2, MPI_INT,
               out, COUNTS(1), OFFSETS(3), pair, graph);
  IN_ANY_WIDTH(Neighbor_alltoallv, neighbor_alltoallv, "00000067", "00000023", in, COUNTS(2),
               OFFSETS(1), MPI_INT, out, COUNTS(1), OFFSETS(3), pair, graph);
  IN_ANY_WIDTH(Neighbor_alltoallw, neighbor_alltoallw, "00007800", "00003400", in, COUNTS(1),
               &from_byte, pairs, out, COUNTS(2), &to_byte, ints, graph);
  MPI_Comm_free(&graph);
}

int run(void) {
  int provided = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  CHECK(provided >= MPI_THREAD_FUNNELED);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int index = 0; index < 8; ++index) {
    in[index] = 4 * rank + index + 1;
  }
  MPI_Type_contiguous(2, MPI_INT, &pair);
  MPI_Type_commit(&pair);
  reductions(MPI_COMM_WORLD);
  even_blocks(MPI_COMM_WORLD);
  uneven_blocks(MPI_COMM_WORLD);
  calls_with_edges(MPI_COMM_WORLD);
  MPI_Type_free(&pair);
  return MPI_Finalize();
}
