#pragma once

#include "datatypes.hpp"

namespace tutti::mpi {

/// Asks the native MPI how a valid type was constructed, level by level, and builds its map from
/// that.
KnownType describe(MPI_Datatype type);

/// About how many numbers `describe` would have to read, found without reading them.
std::int64_t length_of_description(MPI_Datatype type);

}  // namespace tutti::mpi
