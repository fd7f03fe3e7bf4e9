// What the grid algorithms do within a host, before and after they cross the network.
#pragma once

#include "algorithms/cost.hpp"
#include "schedule/builder.hpp"

namespace tutti {

Team host_team(const Layout& layout, int rank);

/// The cost where every rank has this traffic, at most, over the layout's widest link.
Cost among_all_ranks(const Layout& layout, Traffic each_rank);

}  // namespace tutti
