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
static const int counts[] = {1, 2};
static const int offsets[] = {3, 0};

#if MPI_VERSION >= 4
static const MPI_Count large_counts[] = {1, 2};
static const MPI_Aint large_offsets[] = {3, 0};
#define WITH(name, arguments, large_arguments) \
  (rank == 1 ? MPI_##name##_c large_arguments : MPI_##name arguments)
#else
#define WITH(name, arguments, large_arguments) MPI_##name arguments
#endif

#define CALL(name, ...) WITH(name, (__VA_ARGS__, MPI_COMM_WORLD), (__VA_ARGS__, MPI_COMM_WORLD))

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

static void reductions(void) {
  expect(CALL(Allreduce, in, out, 2, MPI_INT, MPI_SUM), "68000000", "68000000");
  expect(CALL(Reduce, in, out, 2, MPI_INT, MPI_SUM, 1), "00000000", "68000000");
  expect(CALL(Scan, in, out, 2, MPI_INT, MPI_SUM), "12000000", "68000000");
  expect(CALL(Exscan, in, out, 2, MPI_INT, MPI_SUM), NULL, "12000000");
  expect(CALL(Reduce_scatter_block, in, out, 2, MPI_INT, MPI_SUM), "68000000", "ac000000");
  expect(WITH(Reduce_scatter, (in, out, counts, MPI_INT, MPI_SUM, MPI_COMM_WORLD),
              (in, out, large_counts, MPI_INT, MPI_SUM, MPI_COMM_WORLD)),
         "60000000", "8a000000");
}

static void even_blocks(void) {
  expect(MPI_Barrier(MPI_COMM_WORLD), "00000000", "00000000");
  expect(CALL(Bcast, rank == 1 ? in : out, 2, MPI_INT, 1), "56000000", "00000000");
  expect(CALL(Allgather, in, 2, MPI_INT, out, 1, pair), "12560000", "12560000");
  expect(CALL(Alltoall, in, 2, MPI_INT, out, 1, pair), "12560000", "34780000");
  expect(CALL(Gather, in, 2, MPI_INT, out, 1, pair, 1), "00000000", "12560000");
  expect(CALL(Scatter, in, 2, MPI_INT, out, 1, pair, 1), "56000000", "78000000");
}

static void uneven_blocks(void) {
  const int own = counts[rank];
  expect(WITH(Allgatherv, (in, 2 * own, MPI_INT, out, counts, offsets, pair, MPI_COMM_WORLD),
              (in, 2L * own, MPI_INT, out, large_counts, large_offsets, pair, MPI_COMM_WORLD)),
         "56780012", "56780012");
  expect(WITH(Gatherv, (in, 2 * own, MPI_INT, out, counts, offsets, pair, 1, MPI_COMM_WORLD),
              (in, 2L * own, MPI_INT, out, large_counts, large_offsets, pair, 1, MPI_COMM_WORLD)),
         "00000000", "56780012");
  expect(WITH(Scatterv, (in, counts, offsets, pair, out, 2 * own, MPI_INT, 1, MPI_COMM_WORLD),
              (in, large_counts, large_offsets, pair, out, 2L * own, MPI_INT, 1, MPI_COMM_WORLD)),
         "bc000000", "56780000");
  expect(WITH(Alltoallv,
              (in, counts, offsets, pair, out, (int[]){2 * own, 2 * own}, (int[]){4, 0}, MPI_INT,
               MPI_COMM_WORLD),
              (in, large_counts, large_offsets, pair, out, (MPI_Count[]){2L * own, 2L * own},
               (MPI_Aint[]){4, 0}, MPI_INT, MPI_COMM_WORLD)),
         "bc007800", "56781234");
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT(name) MPI_##name##_init
#else
#include <mpi-ext.h>
#define PERSISTENT(name) MPIX_##name##_init
#endif

#define LATER_FORMS(Name, name, on_rank_0, on_rank_1, ...)                   \
  expect_later(MPI_I##name(__VA_ARGS__, &request), 0, on_rank_0, on_rank_1); \
  expect_later(PERSISTENT(Name)(__VA_ARGS__, MPI_INFO_NULL, &request), 1, on_rank_0, on_rank_1)

#define ALL_FORMS(Name, name, on_rank_0, on_rank_1, ...) \
  expect(MPI_##Name(__VA_ARGS__), on_rank_0, on_rank_1); \
  LATER_FORMS(Name, name, on_rank_0, on_rank_1, __VA_ARGS__)

static void later_forms(void) {
  MPI_Comm world = MPI_COMM_WORLD;
  const int own = 2 * counts[rank];
  const int twice_own[] = {own, own};
  const int halves[] = {4, 0};
  LATER_FORMS(Allreduce, allreduce, "68000000", "68000000", in, out, 2, MPI_INT, MPI_SUM, world);
  LATER_FORMS(Reduce, reduce, "00000000", "68000000", in, out, 2, MPI_INT, MPI_SUM, 1, world);
  LATER_FORMS(Scan, scan, "12000000", "68000000", in, out, 2, MPI_INT, MPI_SUM, world);
  LATER_FORMS(Exscan, exscan, NULL, "12000000", in, out, 2, MPI_INT, MPI_SUM, world);
  LATER_FORMS(Reduce_scatter_block, reduce_scatter_block, "68000000", "ac000000", in, out, 2,
              MPI_INT, MPI_SUM, world);
  LATER_FORMS(Reduce_scatter, reduce_scatter, "60000000", "8a000000", in, out, counts, MPI_INT,
              MPI_SUM, world);
  LATER_FORMS(Barrier, barrier, "00000000", "00000000", world);
  LATER_FORMS(Bcast, bcast, "56000000", "00000000", rank == 1 ? in : out, 2, MPI_INT, 1, world);
  LATER_FORMS(Allgather, allgather, "12560000", "12560000", in, 2, MPI_INT, out, 1, pair, world);
  LATER_FORMS(Alltoall, alltoall, "12560000", "34780000", in, 2, MPI_INT, out, 1, pair, world);
  LATER_FORMS(Gather, gather, "00000000", "12560000", in, 2, MPI_INT, out, 1, pair, 1, world);
  LATER_FORMS(Scatter, scatter, "56000000", "78000000", in, 2, MPI_INT, out, 1, pair, 1, world);
  LATER_FORMS(Allgatherv, allgatherv, "56780012", "56780012", in, own, MPI_INT, out, counts,
              offsets, pair, world);
  LATER_FORMS(Gatherv, gatherv, "00000000", "56780012", in, own, MPI_INT, out, counts, offsets,
              pair, 1, world);
  LATER_FORMS(Scatterv, scatterv, "bc000000", "56780000", in, counts, offsets, pair, out, own,
              MPI_INT, 1, world);
  LATER_FORMS(Alltoallv, alltoallv, "bc007800", "56781234", in, counts, offsets, pair, out,
              twice_own, halves, MPI_INT, world);
#if MPI_VERSION >= 4
  expect_later(MPI_Iallreduce_c(in, out, 2, MPI_INT, MPI_SUM, world, &request), 0, "68000000",
               "68000000");
  expect_later(MPI_Allreduce_init_c(in, out, 2, MPI_INT, MPI_SUM, world, MPI_INFO_NULL, &request),
               1, "68000000", "68000000");
#endif
}

static void calls_with_edges(void) {
  const MPI_Datatype pairs[] = {pair, pair};
  const MPI_Datatype ints[] = {MPI_INT, MPI_INT};
  const int one[] = {1, 1};
  const int two[] = {2, 2};
  const int from[] = {8, 0};
  const int to[] = {16, 4};
  ALL_FORMS(Alltoallw, alltoallw, "07803400", "05601200", in, one, from, pairs, out, two, to, ints,
            MPI_COMM_WORLD);

  MPI_Comm graph = MPI_COMM_NULL;
  const int other = 1 - rank;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &other, one, 1, &other, one, MPI_INFO_NULL, 0,
                                 &graph);
  const MPI_Aint from_byte = 8;
  const MPI_Aint to_byte = 16;
  ALL_FORMS(Neighbor_allgather, neighbor_allgather, "56000000", "12000000", in, 2, MPI_INT, out, 1,
            pair, graph);
  ALL_FORMS(Neighbor_alltoall, neighbor_alltoall, "56000000", "12000000", in, 2, MPI_INT, out, 1,
            pair, graph);
  ALL_FORMS(Neighbor_allgatherv, neighbor_allgatherv, "00000056", "00000012", in, 2, MPI_INT, out,
            one, offsets, pair, graph);
  ALL_FORMS(Neighbor_alltoallv, neighbor_alltoallv, "00000067", "00000023", in, two, one, MPI_INT,
            out, one, offsets, pair, graph);
  ALL_FORMS(Neighbor_alltoallw, neighbor_alltoallw, "00007800", "00003400", in, one, &from_byte,
            pairs, out, two, &to_byte, ints, graph);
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
  reductions();
  even_blocks();
  uneven_blocks();
  later_forms();
  calls_with_edges();
  MPI_Type_free(&pair);
  return MPI_Finalize();
}
