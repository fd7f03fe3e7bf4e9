/* Preloaded after libtutti.so, it decides races whatever the machine's speed: the monotonic clock
 * leaps ahead at each step of the side that is to lose.
 *
 * Each send on a socket costs SEND_MS. With TUTTI_TRANSPORT=fabric on one host, only Tutti makes
 * those. Each native Allreduce, and each native Bcast of several items, costs NATIVE_MS.
 *
 * It also gives the MPI a release with no known fault, so that races may hand it any call. */
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static _Atomic int64_t lead_ms;

static void charge(const char* variable) {
  const char* cost_ms = getenv(variable);
  lead_ms += cost_ms == NULL ? 0 : strtol(cost_ms, NULL, 10);
}

static struct timespec moved(struct timespec time, int64_t by_ms) {
  const int64_t second_ns = 1000000000;
  const int64_t ns = time.tv_sec * second_ns + time.tv_nsec + by_ms * 1000000;
  return (struct timespec){ns / second_ns, ns % second_ns};
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  const int status = NEXT(clock_gettime)(clock, time);
  if (clock == CLOCK_MONOTONIC) {
    *time = moved(*time, lead_ms);
  }
  return status;
}

/* The kernel's clock has not leapt. */
int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const struct timespec* deadline) {
  const struct timespec real = moved(*deadline, clock == CLOCK_MONOTONIC ? -lead_ms : 0);
  return NEXT(pthread_cond_clockwait)(condition, mutex, clock, &real);
}

ssize_t send(int socket, const void* data, size_t bytes, int flags) {
  charge("SEND_MS");
  return NEXT(send)(socket, data, bytes, flags);
}

ssize_t sendmsg(int socket, const struct msghdr* message, int flags) {
  charge("SEND_MS");
  return NEXT(sendmsg)(socket, message, flags);
}

int PMPI_Get_library_version(char* text, int* length) {
  *length = snprintf(text, MPI_MAX_LIBRARY_VERSION_STRING, "Open MPI v99");
  return MPI_SUCCESS;
}

int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  charge("NATIVE_MS");
  return PMPI_Allreduce(from, to, count, type, op, comm);
}

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  if (count > 1) {
    charge("NATIVE_MS");
  }
  return PMPI_Bcast(data, count, type, root, comm);
}
