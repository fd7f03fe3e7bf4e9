// The frame of an all-reduce on a lattice: each lane reduces its own share of the vector across the
// nodes, so that a byte leaves a host no more often than with one rank on it.
#pragma once

#include "algorithms/grid/lattice.hpp"
#include "algorithms/patterns/meter.hpp"

namespace tutti {

/// Reduces `own` over this rank's lane into `result`, which may be the same cells. They have one
/// chunk for each node.
using LaneAllreduce = void (*)(Builder&, const Seat&, const Slice& own, const Slice& result);

void allreduce_by_lanes(Builder& builder, const Problem& problem, LaneAllreduce across_nodes);

/// `meter` has measured a reduce-scatter and an all-gather across the nodes.
Cost cost_by_lanes(const Lattice& lattice, const Meter& meter);

Refusal refuse_allreduce_by_lanes(const Problem& problem, const Parameters& parameters);

}  // namespace tutti
