#include "algorithms/grid/host_phases.hpp"

#include <algorithm>

namespace tutti {

Team host_team(const Layout& layout, int rank) {
  const std::vector<int>& ranks = layout.ranks_on_host(layout.host_of(rank));
  return {ranks, static_cast<int>(std::ranges::find(ranks, rank) - ranks.begin())};
}

Cost among_all_ranks(const Layout& layout, Traffic each_rank) {
  Cost cost;
  if (layout.host_count() > 1) {
    each_rank.volume *= layout.most_ranks_per_host();
    each_rank.busiest *= layout.most_ranks_per_host();
  }
  cost.over(layout.widest_link()) = each_rank;
  return cost;
}

}  // namespace tutti
