#pragma once

#include <mpi.h>

#include <optional>
#include <string_view>

#include "common/operation.hpp"

namespace tutti::mpi {

/// Also true of MPI_OP_NULL, MPI_REPLACE and MPI_NO_OP.
bool is_predefined(MPI_Op op);

/// What a predefined op does to a type. None where MPI does not define it, so that the host can
/// report its usual error; otherwise `find_kernel` has a kernel for it.
std::optional<Operation> find_operation(MPI_Op op, MPI_Datatype type);

/// Why host MPIs must not be trusted with the operation; empty if they can be.
std::string_view host_objection(Operation operation);

}  // namespace tutti::mpi
