#include "algorithms/grid/meter.hpp"

#include <algorithm>

namespace tutti {

void Meter::route(int axis, int from, int to, double cells, int kind_of_line) {
  if (!lattice_.is_physical()) {
    return;
  }
  const Lattice::Line& line = lattice_.line(axis);
  auto found = lines_.find({axis, kind_of_line});
  if (found == lines_.end()) {
    const ChannelLoads idle{line.network};
    found = lines_.insert({{axis, kind_of_line}, {idle, idle}}).first;
  }
  found->second.round.add(line.places[static_cast<std::size_t>(from)],
                          line.places[static_cast<std::size_t>(to)], cells);
}

void Meter::route_shift(int axis, int distance, double cells) {
  for (int from = 0; from < lattice_.extent(axis); ++from) {
    route(axis, from, wrapped(from + distance, lattice_.extent(axis)), cells);
  }
}

void Meter::end_round(const Round& round) {
  double busiest = round.cells;
  for (auto& [key, loads] : lines_) {
    busiest = std::max(busiest, loads.round.busiest());
    loads.all_rounds.add(loads.round, round.repeats);
    loads.round.clear();
  }
  lane_.rounds += round.repeats;
  lane_.volume += round.repeats * busiest;
  if (!round.is_return) {
    lane_.messages += round.repeats * round.messages;
    lane_.busiest += round.repeats * round.cells;
  }
}

Cost Meter::cost() const {
  if (!lattice_.is_physical()) {
    return among_all_ranks(lattice_.layout(), lane_);
  }
  Cost cost;
  Traffic& network = cost.over(Link::network) = lane_;
  for (const auto& [key, loads] : lines_) {
    network.busiest = std::max(network.busiest, loads.all_rounds.busiest());
  }
  network.volume *= lattice_.lanes();
  network.busiest *= lattice_.lanes();
  return cost;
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

Cost within_nodes(const Lattice& lattice, double cells) {
  Cost cost;
  const double others = lattice.is_physical() ? lattice.layout().most_ranks_per_host() - 1 : 0;
  if (others > 0) {
    cost.over(lattice.layout().widest_local_link()) = {
        .rounds = 1, .volume = others * cells, .messages = others, .busiest = others * cells};
  }
  return cost;
}

}  // namespace tutti
