/* Preloaded after libtutti.so, this causes the fault that the variable MOCK names. Its soname is
 * that of the CUDA driver, for which it also stands in. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(function)*)dlsym(RTLD_NEXT, #function))

static int mocks(const char* fault) {
  const char* wanted = getenv("MOCK");
  return wanted != NULL && strcmp(wanted, fault) == 0;
}

static int refuse(int error) {
  errno = error;
  return -1;
}

int memfd_create(const char* name, unsigned flags) {
  return mocks("no-memfd") ? refuse(ENOSYS) : NEXT(memfd_create)(name, flags);
}

int posix_fallocate(int descriptor, off_t offset, off_t bytes) {
  return mocks("no-space") ? ENOSPC : NEXT(posix_fallocate)(descriptor, offset, bytes);
}

int socket(int domain, int type, int protocol) {
  return mocks("no-socket") && domain == AF_UNIX && (type & SOCK_SEQPACKET) == SOCK_SEQPACKET
             ? refuse(EACCES)
             : NEXT(socket)(domain, type, protocol);
}

/* The ring of local ranks breaks after all of them have joined it. */
ssize_t sendmsg(int descriptor, const struct msghdr* message, int flags) {
  return mocks("no-passing") && message->msg_controllen != 0
             ? refuse(ETOOMANYREFS)
             : NEXT(sendmsg)(descriptor, message, flags);
}

/* As Open MPI 5 has it under `--with-ft ulfm`. */
bool ompi_ftmpi_enabled;

ssize_t process_vm_readv(pid_t process, const struct iovec* local, unsigned long local_count,
                         const struct iovec* remote, unsigned long remote_count,
                         unsigned long flags) {
  return mocks("no-readv")
             ? refuse(EPERM)
             : NEXT(process_vm_readv)(process, local, local_count, remote, remote_count, flags);
}

static void limit(__rlimit_resource_t resource, rlim_t most) {
  const struct rlimit limits = {most, most};
  setrlimit(resource, &limits);
}

/* The limits start once the host MPI has what it needs. */
int MPI_Init(int* argc, char*** argv) {
  const int code = PMPI_Init(argc, argv);
  ompi_ftmpi_enabled = mocks("fault-tolerance");
  if (mocks("small-files")) {
    limit(RLIMIT_FSIZE, 1 << 16);
  } else if (mocks("no-descriptor") || mocks("one-descriptor")) {
    const int lowest_free = dup(STDERR_FILENO);
    close(lowest_free);
    limit(RLIMIT_NOFILE, (rlim_t)lowest_free + (rlim_t)mocks("one-descriptor"));
  }
  return code;
}

int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  const int code = PMPI_Allreduce(from, to, count, type, op, comm);
  if (mocks("wrong-int-sum") && type == MPI_INT) {
    ((int*)to)[count - 1] += 1;
  } else if (mocks("wrong-double-sum") && type == MPI_DOUBLE) {
    ((double*)to)[count - 1] *= 1 + 1e-9;
  }
  return code;
}

/* It multiplies where it should add. */
int MPI_Iallreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request* request) {
  return PMPI_Iallreduce(from, to, count, type, mocks("wrong-op") ? MPI_PROD : op, comm, request);
}

#if OMPI_MAJOR_VERSION < 5
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif
int MPI_Allreduce_init(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
                       MPI_Comm comm, MPI_Info info, MPI_Request* request) {
  const char* name = OMPI_MAJOR_VERSION < 5 ? "PMPIX_Allreduce_init" : "PMPI_Allreduce_init";
  return ((__typeof__(MPI_Allreduce_init)*)dlsym(RTLD_NEXT, name))(
      from, to, count, type, mocks("wrong-op") ? MPI_PROD : op, comm, info, request);
}

/* Open MPI 6 has the large-count calls, and with the old one it refuses types made by them. */
int PMPI_Type_get_envelope(MPI_Datatype type, int* integers, int* addresses, int* types,
                           int* combiner) {
  if (mocks("large-count-types")) {
    abort();
  }
  return NEXT(PMPI_Type_get_envelope)(type, integers, addresses, types, combiner);
}

int PMPI_Type_get_envelope_c(MPI_Datatype type, MPI_Count* integers, MPI_Count* addresses,
                             MPI_Count* counts, MPI_Count* types, int* combiner) {
  int numbers[3] = {0};
  const int code = NEXT(PMPI_Type_get_envelope)(type, numbers, numbers + 1, numbers + 2, combiner);
  *integers = numbers[0];
  *addresses = numbers[1];
  *counts = 0;
  *types = numbers[2];
  return code;
}

int PMPI_Type_get_contents_c(MPI_Datatype type, MPI_Count integer_count, MPI_Count address_count,
                             MPI_Count large_count, MPI_Count type_count, int* integers,
                             MPI_Aint* addresses, MPI_Count* counts, MPI_Datatype* types) {
  (void)large_count;
  (void)counts;
  return PMPI_Type_get_contents(type, (int)integer_count, (int)address_count, (int)type_count,
                                integers, addresses, types);
}

/* A program's own hwloc 1 and elfutils, which would not understand Tutti. Open MPI needs hwloc too.
 */
int hwloc_topology_init(void** topology) {
  Dl_info caller;
  if (mocks("own-libraries") && dladdr(__builtin_return_address(0), &caller) != 0 &&
      strstr(caller.dli_fname, "libtutti") != NULL) {
    abort();
  }
  return NEXT(hwloc_topology_init)(topology);
}

void* dwfl_begin(const void* callbacks) {
  if (mocks("own-libraries")) {
    abort();
  }
  return NEXT(dwfl_begin)(callbacks);
}

/* The machine has no device but the one that MOCK names. */
int glob(const char* pattern, int flags, int (*on_error)(const char*, int), glob_t* found) {
  if (strncmp(pattern, "/dev/", 5) != 0) {
    return NEXT(glob)(pattern, flags, on_error, found);
  }
  const char* device = getenv("MOCK");
  return device != NULL && fnmatch(pattern, device, 0) == 0 ? 0 : GLOB_NOMATCH;
}

int MPIX_Query_cuda_support(void) { return mocks("gpu") || mocks("gpu-aware-only"); }

int cuInit(unsigned flags) { return (int)flags; }

int cuDeviceGetCount(int* count) {
  *count = mocks("gpu") || mocks("gpu-behind-ucx");
  return 0;
}
