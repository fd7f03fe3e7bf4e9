// Moves blocks between the user's order, by rank, and a lattice's, by position.
#pragma once

#include "algorithms/grid/lattice.hpp"

namespace tutti {

void copy_to_positions(Builder& builder, const Lattice& lattice, const Slice& by_rank,
                       const Slice& by_position);
void copy_to_ranks(Builder& builder, const Lattice& lattice, const Slice& by_position,
                   const Slice& by_rank);

}  // namespace tutti
