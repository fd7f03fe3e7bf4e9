#pragma once

#include "datatypes.hpp"

namespace tutti::mpi {

/// Asks the native MPI how a valid type was constructed, level by level, and builds its map from
/// that.
Datatype describe(MPI_Datatype type);

struct VectorArguments {
  std::int64_t count;
  std::int64_t block_length;
  std::int64_t stride;
  MPI_Datatype element;
};

/// None unless a valid type is an MPI_Type_vector of a basic one. It allocates nothing.
std::optional<VectorArguments> arguments_of_vector(MPI_Datatype type);

}  // namespace tutti::mpi
