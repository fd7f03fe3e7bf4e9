#include "algorithms/grid/port_meter.hpp"

#include <algorithm>
#include <utility>

namespace tutti {

PortMeter::Sums::Sums(int count) : round(static_cast<std::size_t>(count)), all_rounds(round) {}

double PortMeter::Sums::end_round(int repeats) {
  double largest = 0;
  for (std::size_t port = 0; port < round.size(); ++port) {
    largest = std::max(largest, round[port]);
    all_rounds[port] += repeats * std::exchange(round[port], 0);
  }
  return largest;
}

PortMeter::PortMeter(const Layout& layout)
    : layout_(layout),
      local_{Sums{layout.rank_count()}, Sums{layout.rank_count()}},
      network_{Sums{layout.host_count()}, Sums{layout.rank_count()}} {}

void PortMeter::send(int from_rank, int to_rank, double cells) {
  const int host = layout_.host_of(from_rank);
  const bool is_local = host == layout_.host_of(to_rank);
  Ports& ports = is_local ? local_ : network_;
  ports.cells.round[static_cast<std::size_t>(is_local ? from_rank : host)] += cells;
  ++ports.messages.round[static_cast<std::size_t>(from_rank)];
}

void PortMeter::end_round(int repeats) {
  for (Ports* ports : {&local_, &network_}) {
    ports->traffic.rounds += ports->messages.end_round(repeats) > 0 ? repeats : 0;
    ports->traffic.volume += repeats * ports->cells.end_round(repeats);
  }
}

Cost PortMeter::cost() const {
  const auto traffic_of = [](const Ports& ports) {
    Traffic traffic = ports.traffic;
    traffic.messages = std::ranges::max(ports.messages.all_rounds);
    traffic.busiest = std::ranges::max(ports.cells.all_rounds);
    return traffic;
  };
  Cost cost;
  cost.over(layout_.widest_local_link()) = traffic_of(local_);
  cost.over(Link::network) = traffic_of(network_);
  return cost;
}

}  // namespace tutti
