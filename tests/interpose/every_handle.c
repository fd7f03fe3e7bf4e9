/* Each function of Tutti's that makes a communicator or takes a request, on two ranks, with a
 * served call that shows it to work; and each that it only times. BY_PMPI_NAMES calls them as a
 * tool would. With an argument it starts MPI for threads. */
#include "checks.h"

#ifdef BY_PMPI_NAMES
#define CALL(name, ...) CHECK(PMPI_##name(__VA_ARGS__) == MPI_SUCCESS)
#else
#define CALL(name, ...) CHECK(MPI_##name(__VA_ARGS__) == MPI_SUCCESS)
#endif

#if MPI_VERSION < 4 && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif

static int rank;
static uint64_t calls;
static MPI_Comm made;
static MPI_Request request;
static int term;
static int sum;

static void expect_made(void) {
  int ranks[] = {-1, -1};
  int own = 0;
  MPI_Comm_rank(made, &own);
  MPI_Allgather(&rank, 1, MPI_INT, ranks, 1, MPI_INT, made);
  CHECK(ranks[own] == rank && ranks[1 - own] == 1 - rank);
  CHECK(has_counted(++calls, 0));
  MPI_Comm_free(&made);
}

static void duplicates(MPI_Comm world) {
  CALL(Comm_dup, world, &made);
  expect_made();
  CALL(Comm_dup_with_info, world, MPI_INFO_NULL, &made);
  expect_made();
  CALL(Comm_idup, world, &made, &request);
  CALL(Wait, &request, MPI_STATUS_IGNORE);
  expect_made();
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
  CALL(Comm_idup_with_info, world, MPI_INFO_NULL, &made, &request);
  CALL(Wait, &request, MPI_STATUS_IGNORE);
  expect_made();
#endif
}

static void reversed_ranks(MPI_Comm world) {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group reversed = MPI_GROUP_NULL;
  MPI_Comm_group(world, &all);
  MPI_Group_incl(all, 2, (int[]){1, 0}, &reversed);
  CALL(Comm_create, world, reversed, &made);
  expect_made();
  CALL(Comm_create_group, world, reversed, 7, &made);
  expect_made();
  CALL(Comm_split, world, 0, -rank, &made);
  expect_made();
  CALL(Comm_split_type, world, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &made);
  expect_made();
  MPI_Comm bridge = MPI_COMM_NULL;
  CALL(Intercomm_create, MPI_COMM_SELF, 0, world, 1 - rank, 7, &bridge);
  CALL(Intercomm_merge, bridge, 1 - rank, &made);
  expect_made();
  MPI_Comm_free(&bridge);
  MPI_Group_free(&reversed);
  MPI_Group_free(&all);
}

static void topologies(MPI_Comm world) {
  const int other = 1 - rank;
  const int one = 1;
  MPI_Comm grid = MPI_COMM_NULL;
  CALL(Cart_create, world, 2, (int[]){2, 1}, (int[]){0, 1}, 0, &grid);
  CALL(Cart_sub, grid, (int[]){1, 0}, &made);
  expect_made();
  CALL(Dist_graph_create, grid, 1, &rank, &one, &other, &one, MPI_INFO_NULL, 0, &made);
  expect_made();
  made = grid;
  expect_made();
  CALL(Graph_create, world, 2, (int[]){1, 2}, (int[]){1, 0}, 0, &made);
  expect_made();
  CALL(Dist_graph_create_adjacent, world, 1, &other, &one, 1, &other, &one, MPI_INFO_NULL, 0,
       &made);
  expect_made();
}

static void expect_sum(void) {
  CHECK(sum == 2 * term++);
  CHECK(has_counted(++calls, 0));
}

/* Repeats a call until it has set `done`. */
#define COMPLETE_BY(...)                                                      \
  MPI_Iallreduce(&term, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request); \
  for (done = 0; done == 0;) {                                                \
    CALL(__VA_ARGS__);                                                        \
  }                                                                           \
  expect_sum()

static void tests(void) {
  int done = 0;
  int index = 0;
  MPI_Status status;
  COMPLETE_BY(Test, &request, &done, &status);
  COMPLETE_BY(Testall, 1, &request, &done, &status);
  COMPLETE_BY(Testany, 1, &request, &index, &done, &status);
  COMPLETE_BY(Testsome, 1, &request, &done, &index, &status);
  COMPLETE_BY(Waitsome, 1, &request, &done, &index, &status);
  COMPLETE_BY(Request_get_status, request, &done, &status);
  CALL(Wait, &request, &status);
#if MPI_VERSION * 100 + MPI_SUBVERSION >= 401
  COMPLETE_BY(Request_get_status_all, 1, &request, &done, &status);
  CALL(Wait, &request, &status);
  COMPLETE_BY(Request_get_status_any, 1, &request, &index, &done, &status);
  CALL(Wait, &request, &status);
  COMPLETE_BY(Request_get_status_some, 1, &request, &done, &index, &status);
  CALL(Wait, &request, &status);
#endif
}

static void starts(void) {
  int index = -1;
  MPI_Status status;
  MPI_Allreduce_init(&term, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  CALL(Start, &request);
  CALL(Waitall, 1, &request, &status);
  expect_sum();
  CALL(Startall, 1, &request);
  CALL(Waitany, 1, &request, &index, &status);
  expect_sum();
  CALL(Request_free, &request);
  CHECK(index == 0 && request == MPI_REQUEST_NULL);
}

static void add(void* left, void* right, int* count, MPI_Datatype* type) {
  (void)type;
  for (int index = 0; index < *count; ++index) {
    ((int*)right)[index] += ((const int*)left)[index];
  }
}

static void freed_op(void) {
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(add, 1, &op);
  MPI_Allreduce(&term, &sum, 1, MPI_INT, op, MPI_COMM_WORLD);
  expect_sum();
  CALL(Op_free, &op);
  CHECK(op == MPI_OP_NULL);
}

static void messages(MPI_Comm world) {
  const int other = 1 - rank;
  int got[4] = {0};
  int is_there = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  if (rank == 0) {
    CALL(Recv, got, 0, MPI_INT, other, 0, world, &status);
    CALL(Rsend, (int[]){10}, 1, MPI_INT, other, 0, world);
    CALL(Send, (int[]){11}, 1, MPI_INT, other, 1, world);
    CALL(Ssend, (int[]){12}, 1, MPI_INT, other, 2, world);
  } else {
    MPI_Irecv(&got[0], 1, MPI_INT, other, 0, world, &request);
    CALL(Send, got, 0, MPI_INT, other, 0, world);
    CALL(Wait, &request, &status);
    CALL(Probe, other, 1, world, &status);
    CALL(Iprobe, other, 1, world, &is_there, &status);
    CHECK(is_there);
    CALL(Improbe, other, 1, world, &is_there, &message, &status);
    CALL(Mrecv, &got[1], 1, MPI_INT, &message, &status);
    CALL(Mprobe, other, 2, world, &message, &status);
    CALL(Mrecv, &got[2], 1, MPI_INT, &message, &status);
    CHECK(got[0] == 10 && got[1] == 11 && got[2] == 12);
  }
  CALL(Sendrecv, &rank, 1, MPI_INT, other, 3 + rank, &got[3], 1, MPI_INT, other, 3 + other, world,
       &status);
  CHECK(got[3] == other && status.MPI_TAG == 3 + other);
  CALL(Sendrecv_replace, &got[3], 1, MPI_INT, other, 5, other, 5, world, &status);
  CHECK(got[3] == rank);
}

static void windows(MPI_Comm world) {
  const int other = 1 - rank;
  static _Alignas(64) int cells[2];
  MPI_Win window = MPI_WIN_NULL;
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Comm_group(world, &all);
  CALL(Win_create, cells, sizeof cells, sizeof *cells, MPI_INFO_NULL, world, &window);
  CALL(Win_fence, 0, window);
  MPI_Put(&term, 1, MPI_INT, other, 0, 1, MPI_INT, window);
  CALL(Win_fence, MPI_MODE_NOSUCCEED, window);
  MPI_Win_post(all, 0, window);
  CALL(Win_start, all, 0, window);
  MPI_Put(&term, 1, MPI_INT, other, 1, 1, MPI_INT, window);
  CALL(Win_complete, window);
  CALL(Win_wait, window);
  CHECK(cells[0] == term && cells[1] == term);
  CALL(Win_free, &window);
  MPI_Group_free(&all);

  int* cell = NULL;
  CALL(Win_allocate, 64, 1, MPI_INFO_NULL, world, &cell, &window);
  CALL(Win_lock, MPI_LOCK_EXCLUSIVE, rank, 0, window);
  MPI_Put(&term, 1, MPI_INT, rank, 0, 1, MPI_INT, window);
  CALL(Win_flush, rank, window);
  CALL(Win_unlock, rank, window);
  CHECK(*cell == term);
  CALL(Win_free, &window);
}

static void files(MPI_Comm world) {
  MPI_File file = MPI_FILE_NULL;
  MPI_Status status;
  int got[2] = {-1, -1};
  CALL(File_open, world, "every_handle.data",
       MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
  CALL(File_set_view, file, 64L * rank, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  CALL(File_write_all, file, &rank, 1, MPI_INT, &status);
  CALL(File_write_at_all, file, 1, &term, 1, MPI_INT, &status);
  CALL(File_read_all, file, &got[1], 1, MPI_INT, &status);
  CALL(File_read_at_all, file, 0, &got[0], 1, MPI_INT, &status);
  CHECK(got[0] == rank && got[1] == term);
  CALL(File_close, &file);
}

int main(int argc, char** argv) {
  int provided = 0;
  if (argc > 1) {
    CALL(Init_thread, &argc, &argv, MPI_THREAD_FUNNELED, &provided);
  } else {
    CALL(Init, &argc, &argv);
  }
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) {
    MPI_Abort(MPI_COMM_WORLD, 1); /* every_export.sh needs a function that is never called. */
  }
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  term = 1;
  duplicates(MPI_COMM_WORLD);
  reversed_ranks(MPI_COMM_WORLD);
  topologies(MPI_COMM_WORLD);
  tests();
  starts();
  freed_op();
  messages(MPI_COMM_WORLD);
  windows(MPI_COMM_WORLD);
  files(MPI_COMM_WORLD);
  return MPI_Finalize();
}
