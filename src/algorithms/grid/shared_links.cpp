#include "algorithms/grid/shared_links.hpp"

#include <algorithm>
#include <vector>

#include "algorithms/grid/channel_loads.hpp"

namespace tutti {
namespace {

/// Keeps the estimate quick on a large machine, where it samples a round's distances.
constexpr int messages_routed_per_round = 8192;

/// Every host sends `weight` cells to the one that is `distance` places on.
struct Shift {
  int distance;
  double weight;
};

/// Stands for the multiples 1..`count` of `unit`.
void add_multiples(std::vector<Shift>& shifts, int unit, int count, double weight, int most) {
  const int samples = std::min(count, most);
  for (int sample = 0; sample < samples; ++sample) {
    // One from each stretch, at scattered offsets: even spacing would fall in step with the rows.
    const long first = long{sample} * count / samples;
    const long length = long{sample + 1} * count / samples - first;
    const long multiple = 1 + first + (sample + 1L) * 2654435761L / 256 % length;
    shifts.push_back({static_cast<int>(multiple * unit), weight * static_cast<double>(length)});
  }
}

std::vector<Shift> shifts_of(Spread spread, int hosts, int radix) {
  if (spread == Spread::neighbours) {
    return {{1, 1}};
  }
  std::vector<Shift> shifts;
  const int most = messages_routed_per_round / hosts;
  if (spread == Spread::all_pairs || radix >= hosts) {
    add_multiples(shifts, 1, hosts - 1, 1, std::max(most, 16));
    return shifts;
  }
  for (long unit = 1; unit < hosts; unit *= radix) {
    const auto distance = static_cast<double>(unit);
    const double weight = spread == Spread::even      ? 1
                          : spread == Spread::growing ? std::min(distance, hosts - distance)
                                                      : 1 / distance;
    const auto count = static_cast<int>(std::min<long>(radix - 1, (hosts - 1) / unit));
    add_multiples(shifts, static_cast<int>(unit), count, weight, std::max(most, 3));
  }
  return shifts;
}

}  // namespace

Cost on_shared_links(Cost cost, const Layout& layout, Spread spread, int radix) {
  const int hosts = layout.host_count();
  if (layout.grid().kind == Grid::Kind::crossbar || hosts < 2) {
    return cost;
  }
  ChannelLoads round{layout.grid()};
  ChannelLoads all_rounds{layout.grid()};
  double volume = 0;
  double cells = 0;
  for (const Shift& shift : shifts_of(spread, hosts, std::max(radix, 2))) {
    round.clear();
    for (int host = 0; host < hosts; ++host) {
      round.add(layout.node_of(host), layout.node_of((host + shift.distance) % hosts), 1);
    }
    all_rounds.add(round, shift.weight);
    volume += shift.weight * round.busiest();
    cells += shift.weight;
  }
  Traffic& network = cost.over(Link::network);
  const double overall_load = std::max(1.0, all_rounds.busiest() / cells);
  // Where one round holds all the distances they even each other out, but they start in order, so
  // the middle channels idle at first and at last.
  const double load = volume / cells;
  network.volume *= network.rounds <= 1 ? (overall_load + load) / 2 : load;
  network.busiest *= overall_load;
  return cost;
}

}  // namespace tutti
