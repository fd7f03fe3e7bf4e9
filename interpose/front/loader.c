#include "loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "symbols.h"

static char own_folder[PATH_MAX];
static const struct tutti_back_end* _Atomic back_end;

/* At load time, because LD_PRELOAD may hold a relative path and the program may change folder. */
__attribute__((constructor)) static void find_own_folder(void) {
  if (own_folder[0] == '\0' && realpath(file_of(own_folder), own_folder) != NULL) {
    *strrchr(own_folder, '/') = '\0';
  }
}

bool is_first_rank(void) {
  const char* variables[] = {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
  for (size_t index = 0; index < sizeof variables / sizeof *variables; ++index) {
    const char* rank = getenv(variables[index]);
    if (rank != NULL) {
      return strcmp(rank, "0") == 0;
    }
  }
  return true;
}

/* The file in which the library, or one that it needs, defines the symbol; empty if none does. */
static const char* file_defining(void* library, const char* symbol) {
  const void* address = dlsym(library, symbol);
  return address != NULL ? file_of(address) : "";
}

/* A library of another ABI may have this call too, but then gives the version as -1. */
static bool has_standard_abi(void* mpi) {
  int (*get_version)(int*, int*) = dlsym(mpi, "PMPI_Abi_get_version");
  int major = 0;
  int minor = 0;
  return get_version != NULL && get_version(&major, &minor) == 0 && major == 1;
}

/* Open MPI's and MPICH's mpi.h each name a symbol that only libraries of that ABI define. A library
 * that translates another ABI reaches such a symbol too, but does not define it. */
static const char* back_end_for(const char* mpi_file) {
  void* mpi = dlopen(mpi_file, RTLD_LAZY | RTLD_NOLOAD);
  if (mpi == NULL) {
    return NULL;
  }
  if (file_defining(mpi, "MPIR_Dup_fn") == mpi_file) {
    return "libtutti-mpich.so";
  }
  const char* open_mpi = file_defining(mpi, "ompi_mpi_comm_world");
  if (open_mpi != mpi_file && has_standard_abi(mpi)) {
    return "libtutti-standard.so";
  }
  /* Open MPI 6 has it in a library that its two ABIs share. */
  return open_mpi == mpi_file || strstr(open_mpi, "/libopen_mpi.so") != NULL ? "libtutti-openmpi.so"
                                                                             : NULL;
}

static const struct tutti_back_end* open_back_end(const char* name, const char* mpi_file) {
  find_own_folder();
  char path[2 * PATH_MAX];
  /* A build tree has it right beside the front. */
  snprintf(path, sizeof path, "%s/%s", own_folder, name);
  if (access(path, F_OK) != 0) {
    snprintf(path, sizeof path, "%s/tutti/%s", own_folder, name);
  }
  /* A back end names no MPI library, so it needs the MPI's symbols to be global. */
  dlopen(mpi_file, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  const struct tutti_back_end* found = library == NULL ? NULL : dlsym(library, "tutti_back_end");
  if (found == NULL) {
    fprintf(stderr, "tutti: cannot load the back end for %s: %s; running without Tutti\n", mpi_file,
            dlerror());
    return NULL;
  }
  if (strcmp(found->version, TUTTI_VERSION_TEXT) != 0) {
    fprintf(stderr, "tutti: %s is version %s but libtutti.so is %s; running without Tutti\n", path,
            found->version, TUTTI_VERSION_TEXT);
    return NULL;
  }
  return found;
}

static double now_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void load_for(const char* mpi_file) {
  const char* name = back_end_for(mpi_file);
  if (name != NULL) {
    const double begun = now_seconds();
    back_end = open_back_end(name, mpi_file);
    if (back_end != NULL) {
      back_end->note_loading(now_seconds() - begun);
    }
  } else if (is_first_rank()) {
    fprintf(
        stderr,
        "tutti: %s has neither Open MPI's nor MPICH's ABI, nor MPI 5's; running without Tutti\n",
        mpi_file);
  }
}

const struct tutti_back_end* load_back_end(void) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static bool has_met_mpi;
  pthread_mutex_lock(&lock);
  /* A serial stub has no profiling layer. A real MPI may yet be loaded beside it. */
  const void* profiling_layer = has_met_mpi ? NULL : next_symbol("PMPI_Comm_rank");
  if (profiling_layer != NULL) {
    has_met_mpi = true;
    load_for(file_of(profiling_layer));
  }
  pthread_mutex_unlock(&lock);
  return back_end;
}

const struct tutti_back_end* loaded_back_end(void) { return back_end; }
