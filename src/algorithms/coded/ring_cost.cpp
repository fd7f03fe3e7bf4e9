#include "algorithms/coded/ring_cost.hpp"
#include "algorithms/patterns/meter.hpp"

namespace tutti::coded {

Cost ring_cost(const Problem& problem, double rounds, double cells, double most_cells) {
  const Layout& layout = *problem.layout;
  Cost cost{.chunks = problem.rank_count()};
  if (layout.host_count() > 1) {
    const double crossing = cells * (layout.is_in_blocks() ? 1 : layout.most_ranks_per_host());
    cost.over(Link::network) = {rounds, crossing, rounds, crossing};
  }
  if (layout.most_ranks_per_host() > 1) {
    // Segments are sized so that these cells fit in shared memory, whatever the data.
    cost.over(layout.widest_local_link()) = {rounds, most_cells, rounds, most_cells};
  }
  return on_shared_links(cost, layout, Spread::neighbours);
}

}  // namespace tutti::coded
