#pragma once

#include <vector>

#include "topology/layout.hpp"

namespace tutti::calibrate {

/// For each rank, the number of its pair, or -1. Pairs are joined by that kind of link, and as many
/// work at once as would in a collective: one rank a host on the network, and all within a host.
/// Rank 0 is in a pair whenever it can be.
std::vector<int> pair_up(const Layout& layout, Link link);

}  // namespace tutti::calibrate
