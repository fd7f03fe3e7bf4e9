/* A library that only depends on the MPI that Tutti was built with: loading it loads that. */
#include <mpi.h>

__attribute__((visibility("default"))) int tutti_mpi_is_initialized(int* flag) {
  return PMPI_Initialized(flag);
}
