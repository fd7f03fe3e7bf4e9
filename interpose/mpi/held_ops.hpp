// A call in flight may outlive the program's own op, and MPI has no way to take a reference to one.
#pragma once

#include <mpi.h>

namespace tutti::mpi {

void hold_op(MPI_Op op);
void release_op(MPI_Op op);
/// For MPI_Op_free. True if the op is held: its last release then frees it.
bool free_op_later(MPI_Op op);

}  // namespace tutti::mpi
