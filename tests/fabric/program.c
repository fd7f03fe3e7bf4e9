/* A plain MPI program that checks its collectives' results.
 *
 *   program [pending | threads | bits | zeros | cut COMMAND | scratch SMALL_MIB LARGE_MIB] */
#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOST_ELEMENTS = 200000, PENDING_BYTES = 4 << 20 };

static int rank, ranks;

static void sum(MPI_Comm comm, int count) {
  int* values = malloc(MOST_ELEMENTS * sizeof *values);
  for (int index = 0; index < count; ++index) {
    values[index] = index + rank;
  }
  MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, comm);
  for (int index = 0; index < count; ++index) {
    if (values[index] != ranks * index + ranks * (ranks - 1) / 2) {
      fprintf(stderr, "rank %d: element %d of %d is wrong\n", rank, index, count);
      MPI_Abort(MPI_COMM_WORLD, 1);
    }
  }
  free(values);
}

static void sum_all_sizes(MPI_Comm comm) {
  for (int count = MOST_ELEMENTS; count > 0; count /= 7) {
    sum(comm, count);
  }
}

/* The last rank cannot join the sum until the first one's host MPI has moved the message. */
static void sum_around_pending_send(void) {
  static char bytes[PENDING_BYTES];
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) {
    MPI_Isend(bytes, PENDING_BYTES, MPI_CHAR, ranks - 1, 0, MPI_COMM_WORLD, &request);
  } else if (rank == ranks - 1) {
    MPI_Recv(bytes, PENDING_BYTES, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  sum(MPI_COMM_WORLD, 100);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void* sum_late(void* comm) {
  usleep(50000);
  sum_all_sizes(*(MPI_Comm*)comm);
  return NULL;
}

static void sum_in_opposite_order(void) {
  MPI_Comm comms[2];
  MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
  MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
  for (int round = 0; round < 2; ++round) {
    pthread_t other;
    pthread_create(&other, NULL, sum_late, &comms[1 - rank % 2]);
    sum_all_sizes(comms[rank % 2]);
    pthread_join(other, NULL);
  }
  MPI_Comm_free(&comms[0]);
  MPI_Comm_free(&comms[1]);
}

/* Prints a digest of sums whose last bits tell the order of their terms. */
static void print_bits_of_float_sums(void) {
  static double terms[MOST_ELEMENTS], sums[MOST_ELEMENTS];
  for (int index = 0; index < MOST_ELEMENTS; ++index) {
    terms[index] = 1.0 / (1 + index * (rank + 2) % 1009);
  }
  uint64_t digest = 0;
  for (int count = MOST_ELEMENTS; count > 0; count /= 3) {
    MPI_Allreduce(terms, sums, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    for (int index = 0; index < count; ++index) {
      uint64_t bits = 0;
      memcpy(&bits, &sums[index], sizeof bits);
      digest = digest * 1000003 + bits;
    }
  }
  if (rank == 0) {
    printf("digest %016llx\n", (unsigned long long)digest);
  }
}

/* Gathers by a sum, and passes the ranks' padded arrays round in other ways. */
static void move_zeros(void) {
  static double own[MOST_ELEMENTS], got[MOST_ELEMENTS];
  const int part = MOST_ELEMENTS / ranks;
  for (int index = rank * part; index < (rank + 1) * part; ++index) {
    own[index] = index % 1000 == 0 ? -0.0 : index;
  }
  enum { SUM, BCAST, ALLTOALL, CALLS };
  for (int call = 0; call < CALLS; ++call) {
    memset(got, 0x55, sizeof got);
    if (call == SUM) {
      MPI_Allreduce(own, got, part * ranks, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    } else if (call == BCAST) {
      MPI_Bcast(rank == 0 ? memcpy(got, own, sizeof own) : got, part * ranks, MPI_DOUBLE, 0,
                MPI_COMM_WORLD);
    } else {
      MPI_Alltoall(own, part, MPI_DOUBLE, got, part, MPI_DOUBLE, MPI_COMM_WORLD);
    }
    for (int index = 0; index < part * ranks; ++index) {
      const int is_filled = call == SUM || index / part == (call == BCAST ? 0 : rank);
      const int is_negative_zero = is_filled && call != SUM && index % 1000 == 0;
      if (got[index] != (is_filled && index % 1000 != 0 ? index : 0) ||
          (signbit(got[index]) != 0) != is_negative_zero) {
        fprintf(stderr, "rank %d: element %d of call %d is wrong\n", rank, index, call);
        MPI_Abort(MPI_COMM_WORLD, 1);
      }
    }
  }
}

/* The last rank cuts its link between two sums. */
static void sum_over_a_cut_link(const char* cut) {
  sum(MPI_COMM_WORLD, 100);
  PMPI_Barrier(MPI_COMM_WORLD);
  if (rank == ranks - 1 && system(cut) != 0) {  // NOLINT(cert-env33-c)
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  sum(MPI_COMM_WORLD, MOST_ELEMENTS);
}

static long peak_kib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

/* Prints by how much each size has raised any rank's peak memory, beside the program's buffers. */
static void print_scratch(const int mebibytes[2]) {
  const size_t most_bytes = (size_t)mebibytes[1] << 20;
  char* in = memset(malloc(most_bytes), 1, most_bytes);
  char* out = memset(malloc(most_bytes), 1, most_bytes);
  MPI_Barrier(MPI_COMM_WORLD);
  const long before = peak_kib();
  for (int size = 0; size < 2; ++size) {
    const int count = (int)(((size_t)mebibytes[size] << 20) / sizeof(double));
    MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, out, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allgather(in, count / ranks, MPI_DOUBLE, out, count / ranks, MPI_DOUBLE, MPI_COMM_WORLD);
    MPI_Alltoall(in, count / ranks, MPI_DOUBLE, out, count / ranks, MPI_DOUBLE, MPI_COMM_WORLD);
    MPI_Reduce(in, out, count, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Scan(in, out, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    long grown = peak_kib() - before;
    PMPI_Allreduce(MPI_IN_PLACE, &grown, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) {
      printf("scratch for %d MiB: %ld KiB\n", mebibytes[size], grown);
    }
  }
  free(in);
  free(out);
}

int main(int count, char** arguments) {
  const char* mode = count > 1 ? arguments[1] : "";
  const int has_threads = strcmp(mode, "threads") == 0;
  int level = 0;
  MPI_Init_thread(NULL, NULL, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (has_threads) {
    sum_in_opposite_order();
  } else if (strcmp(mode, "pending") == 0) {
    sum_around_pending_send(); /* While setting up. */
    sum_around_pending_send();
  } else if (strcmp(mode, "bits") == 0) {
    print_bits_of_float_sums();
  } else if (strcmp(mode, "zeros") == 0) {
    move_zeros();
  } else if (strcmp(mode, "cut") == 0 && count == 3) {
    sum_over_a_cut_link(arguments[2]);
  } else if (strcmp(mode, "scratch") == 0 && count == 4) {
    print_scratch(
        (int[]){(int)strtol(arguments[2], NULL, 10), (int)strtol(arguments[3], NULL, 10)});
  } else {
    sum_all_sizes(MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
