#ifndef TUTTI_FRONT_REDIRECT_H
#define TUTTI_FRONT_REDIRECT_H

#include "back_end.h"

/* From now on, whoever looks that function up in the MPI library itself, by its PMPI_ or its MPI_
 * name, finds `ours`. Nothing changes if a tool has the PMPI_ name too, since it may be looking for
 * the real function that way. */
void redirect_in_mpi(const char* pmpi_name, tutti_function ours);

#endif
