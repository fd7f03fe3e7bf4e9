/* Code that uses MPI only if the process has one, as a program and as a library. With HAS_STUB it
 * expects to find the names of stub_mpi.c, and still no others. */
#include <dlfcn.h>
#include <stdlib.h>

__attribute__((weak)) int MPI_Init(int* argc, char*** argv);
__attribute__((weak)) int MPI_Allreduce_c(void);
__attribute__((weak)) void mpi_init_(int* error);

static int (*volatile kept_init)(int*, char***) = MPI_Init;

static int is_misled(void) {
  const int has_stub = getenv("HAS_STUB") != NULL;
  return (MPI_Init != NULL) != has_stub || (kept_init != NULL) != has_stub ||
         (dlsym(RTLD_DEFAULT, "MPI_Init") != NULL) != has_stub || MPI_Allreduce_c != NULL ||
         mpi_init_ != NULL || dlsym(RTLD_DEFAULT, "PMPI_Init") != NULL ||
         (has_stub && MPI_Init(NULL, NULL) != 0);
}

#ifdef PROGRAM
int run(void);
int main(void) { return is_misled() || run(); }
#else
int run(void) { return is_misled(); }
#endif

#ifdef LINKS_STUB
/* A weak reference alone would not make the linker keep the stub. */
void mpi_barrier_(const int* comm, int* error);
void (*const barrier)(const int*, int*) = mpi_barrier_;
#endif
