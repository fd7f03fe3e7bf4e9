#pragma once

#include <mpi.h>

#include <optional>

#include "common/operation.hpp"

namespace tutti::mpi {

/// Also true of MPI_OP_NULL, MPI_REPLACE and MPI_NO_OP.
bool is_predefined(MPI_Op op);

/// What a predefined op does to a type. None where MPI does not define it, so that the native MPI
/// can report its usual error; otherwise `find_kernel` has a kernel for it.
std::optional<Operation> find_operation(MPI_Op op, MPI_Datatype type);

}  // namespace tutti::mpi
