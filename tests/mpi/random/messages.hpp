// Point-to-point messages round the ring of a communicator's ranks. A rank hears from only one
// other, so even wildcard receives match in a known order.
#pragma once

#include "operation.hpp"

namespace suite {

/// No message has this tag.
inline constexpr int constructors_tag = 1000;

/// Adds a receive and, unless its request is freed at once, a send. They are in flight, or else
/// persistent and ready to start.
void add_messages(Dice dice, MPI_Comm comm, bool are_persistent, Operations& operations);

/// Blocks in the native MPI.
void exchange_messages(Dice dice, MPI_Comm comm);

}  // namespace suite
