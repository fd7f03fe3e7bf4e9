// Proves the pairings of Alltoallw and the neighbourhood collectives.
#pragma once

#include "check/sweep.hpp"
#include "schedule/pairings.hpp"

namespace tutti {

/// Both are by rank. Each block must reach the place that MPI gives it, and all must finish even if
/// each takes one edge at a time and no send is buffered.
std::optional<Fault> check_edges(std::span<const Neighbours> topology,
                                 std::span<const std::vector<Pairing>> pairings);

/// Tries all pairs, grids that are open or periodic, and graphs with loops and repeated edges.
SweepResult sweep_edges(int most_ranks);

}  // namespace tutti
