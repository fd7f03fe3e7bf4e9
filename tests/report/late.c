/* late WAY SLOW-RANK: one rank sleeps for half a second in all, and the others wait for it at the
 * line that is marked for the way. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { steps = 10, step_microseconds = 50000, threads = 3 };

static int rank, ranks, in, out;

/* As a library would wrap it. */
__attribute__((noinline)) static void sum_on(MPI_Comm comm, int* result) {
  MPI_Allreduce(&in, result, 1, MPI_INT, MPI_SUM, comm);
}

static void* sum_in_thread(void* comm) {
  int result = 0;
  sum_on(*(MPI_Comm*)comm, &result);
  return NULL;
}

static void sum_in_threads(void) {
  MPI_Comm comms[threads];
  pthread_t all[threads];
  for (int nth = 0; nth < threads; ++nth) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[nth]);
  }
  usleep(rank == 0 ? steps * step_microseconds : 0);
  for (int nth = 0; nth < threads; ++nth) {
    pthread_create(&all[nth], NULL, sum_in_thread, &comms[nth]);
  }
  for (int nth = 0; nth < threads; ++nth) {
    pthread_join(all[nth], NULL);
  }
}

static void meet(const char* way, int slow) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (strcmp(way, "bcast") == 0) {
    MPI_Bcast(&in, 1, MPI_INT, slow, MPI_COMM_WORLD); /* bcast */
  } else if (strcmp(way, "halo") == 0) {
    MPI_Sendrecv_replace(&in, 1, MPI_INT, (rank + 1) % ranks, 0, MPI_ANY_SOURCE, 0, /* halo */
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else if (strcmp(way, "wait") == 0) {
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* wait */
  } else if (strcmp(way, "poll") == 0) {
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int is_done = 0; !is_done;) {
      MPI_Test(&request, &is_done, MPI_STATUS_IGNORE); /* poll */
    }
  } else if (strcmp(way, "mismatch") == 0 && rank == slow) {
    MPI_Barrier(MPI_COMM_WORLD); /* mismatch */
  } else {
    sum_on(MPI_COMM_WORLD, &out); /* wrapped */
  }
  sum_on(MPI_COMM_WORLD, &out);
}

int main(int argc, char** argv) {
  const char* way = argv[1];
  const int slow = (int)strtol(argv[2], NULL, 10);
  const int has_threads = strcmp(way, "threads") == 0;
  int level = 0;
  MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Barrier(MPI_COMM_WORLD);
  if (has_threads) {
    sum_in_threads();
  }
  for (int step = 0; step < steps && !has_threads; ++step) {
    if (rank == slow) {
      usleep(step_microseconds);
    }
    meet(way, slow);
  }
  return MPI_Finalize();
}
