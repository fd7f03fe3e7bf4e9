#pragma once

#include "datatypes.hpp"

namespace tutti::mpi {

/// Asks the native MPI how a valid type was constructed, level by level, and builds its map from
/// that.
Datatype describe(MPI_Datatype type);

}  // namespace tutti::mpi
