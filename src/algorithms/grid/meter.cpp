#include "algorithms/grid/meter.hpp"

#include <algorithm>

namespace tutti {

Meter::Meter(const Lattice& lattice) : lattice_(lattice) {
  if (!lattice.is_physical() && PortMeter::is_needed_on(lattice.layout())) {
    ports_.emplace(lattice.layout());
  }
}

void Meter::route_on_every_line(int axis, int from, int to, double cells) {
  const int stride = lattice_.stride(axis);
  for (int line = 0; ports_ && line < lattice_.node_count() / lattice_.extent(axis); ++line) {
    const int start = line / stride * stride * lattice_.extent(axis) + line % stride;
    ports_->send(start + from * stride, start + to * stride, cells);
  }
}

void Meter::route(int axis, int from, int to, double cells, int kind_of_line) {
  if (ports_ && kind_of_line == 0) {
    route_on_every_line(axis, from, to, cells);
  }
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

void Meter::route_logical_shift(int distance, double cells) {
  const int nodes = lattice_.node_count();
  for (int node = 0; ports_ && node < nodes; ++node) {
    ports_->send(node, (node + distance) % nodes, cells);
  }
}

void Meter::end_round(const Round& round) {
  if (ports_) {
    ports_->end_round(round.repeats);
  }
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
  if (ports_) {
    return ports_->cost();
  }
  Cost cost;
  Traffic& traffic = cost.over(lattice_.layout().widest_link()) = lane_;
  for (const auto& [key, loads] : lines_) {
    traffic.busiest = std::max(traffic.busiest, loads.all_rounds.busiest());
  }
  traffic.volume *= lattice_.lanes();
  traffic.busiest *= lattice_.lanes();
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
