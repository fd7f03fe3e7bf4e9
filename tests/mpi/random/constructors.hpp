// Every way to make an intracommunicator, often of fewer ranks or in another order.
#pragma once

#include <span>

#include "operation.hpp"

namespace suite {

struct Constructor {
  const char* name;
  /// All ranks of `parent` call it with the same dice, and those left out get MPI_COMM_NULL. They
  /// may have served collectives in flight, which it may complete, but no other operation.
  MPI_Comm (*make)(Dice dice, MPI_Comm parent, Operations& in_flight);
};

std::span<const Constructor> all_constructors();

}  // namespace suite
