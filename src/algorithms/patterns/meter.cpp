#include "algorithms/patterns/meter.hpp"

#include <algorithm>
#include <utility>

#include "common/numbers.hpp"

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

void add_message(Traffic& round, double cells_through_port, double cells, double share) {
  if (cells_through_port > 0) {
    round.messages += 1;
    round.volume += cells_through_port;
    round.mean_messages += share;
    round.mean_cells += share * cells;
  }
}

Traffic repeated(const Traffic& round, double times, bool is_return) {
  return {.rounds = round.messages > 0 ? times : 0,
          .volume = round.volume * times,
          .messages = is_return ? 0 : round.messages * times,
          .busiest = is_return ? 0 : round.volume * times,
          .mean_messages = round.mean_messages * times,
          .mean_cells = round.mean_cells * times};
}

/// Of messages of one cell, `mean` of them a rank.
Traffic counted(int rounds, int volume, int messages, int busiest, double mean) {
  return {static_cast<double>(rounds),
          static_cast<double>(volume),
          static_cast<double>(messages),
          static_cast<double>(busiest),
          mean,
          mean};
}

}  // namespace

void Meter::message(const PeerOf& peer_of, int nearest, double cells, double share) {
  const double leaving = crossing(peer_of);
  const double far_share = std::min(share, leaving / sharing());
  if (sharing() > (layout_.is_in_blocks() ? nearest : 1)) {
    add_message(local_round_, cells, cells, share - far_share);
  }
  add_message(network_round_, cells * leaving, cells, far_share);
}

void Meter::shift(int distance, double cells) {
  message([&](int rank) { return (rank + distance) % size(); },
          std::min(distance, size() - distance), cells);
}

void Meter::leave_hosts(int senders, double cells) {
  add_message(network_round_, cells * senders, cells, 1);
}

void Meter::route(const Grid& network, int number, int from_node, int to_node, double cells) {
  const int nodes = node_count(network);
  Channels& channels = channels_[number];
  if (channels.round.empty()) {
    const std::vector<double> idle(2 * network.extents.size() * static_cast<std::size_t>(nodes));
    channels = {network, idle, idle};
  }
  double* axis_rises = channels.round.data();
  int stride = nodes;
  for (const int extent : network.extents) {
    stride /= extent;
    const int from = from_node / stride % extent;
    const int to = to_node / stride % extent;
    const int hops = hops_along(network.kind, extent, from, to);
    // Either way, channel i joins nodes i and i + 1 of a line.
    double* line = axis_rises + (hops < 0 ? nodes : 0) + (from_node - from * stride);
    const int first = hops < 0 ? to : from;
    const int end = hops < 0 ? from : to;
    line[first * stride] += cells;
    line[end * stride] -= cells;
    line[0] += end < first ? cells : 0;
    from_node += (to - from) * stride;
    axis_rises += 2 * nodes;
  }
}

double Meter::Channels::busiest(const std::vector<double>& rises) const {
  const int nodes = node_count(grid);
  double most = 0;
  const double* axis_rises = rises.data();
  int stride = nodes;
  for (const int extent : grid.extents) {
    stride /= extent;
    for (int line = 0; line < 2 * nodes / extent; ++line) {
      const double* line_rises = axis_rises + line / stride * stride * extent + line % stride;
      double load = 0;
      for (int channel = 0; channel < extent; ++channel) {
        load += line_rises[channel * stride];
        most = std::max(most, load);
      }
    }
    axis_rises += 2 * nodes;
  }
  return most;
}

void Meter::end_round(int times, bool is_return) {
  Traffic network = repeated(network_round_, times, is_return);
  for (auto& [number, channels] : channels_) {
    network.volume = std::max(network.volume, times * channels.busiest(channels.round));
    for (std::size_t index = 0; index < channels.round.size(); ++index) {
      channels.all_rounds[index] += times * std::exchange(channels.round[index], 0);
    }
  }
  add(repeated(local_round_, times, is_return), network);
  local_round_ = network_round_ = {};
}

void Meter::ring(int rounds) {
  const double far = has_network() ? 1.0 * rounds * layout_.host_count() / size() : 0;
  add(sharing() > 1 ? counted(rounds, rounds, rounds, rounds, rounds - far) : Traffic{},
      has_network() ? counted(rounds, rounds, rounds, rounds, far) : Traffic{});
}

void Meter::chain(bool is_by_host) {
  const bool enters_hosts_once = is_by_host || layout_.is_in_blocks();
  const int near = size() - layout_.host_count();
  const int far = enters_hosts_once ? layout_.host_count() - 1 : size() - 1;
  add(near > 0 ? counted(near, near, 1, 1, 1.0 * near / size()) : Traffic{},
      far > 0 ? counted(far, far, 1, enters_hosts_once ? 1 : sharing(), 1.0 * far / size())
              : Traffic{});
}

void Meter::all_pairs(int ports) {
  const int rounds = divide_rounding_up(size() - 1, ports);
  const int near = sharing() - 1;
  const int far = size() - layout_.fewest_ranks_per_host();
  // A host's ranks meet at the shortest distances and again at the longest.
  const int near_distances = std::min(size() - 1, 2 * near);
  const int ranks = std::min(sharing(), size() / 2);
  Traffic network = counted(rounds, 0, far, 0, far);
  network.volume = network.busiest = 1.0 * ranks * (size() - ranks);
  add(counted(std::min(rounds, near_distances), rounds == 1 ? near : near_distances, near, near,
              near),
      has_network() ? network : Traffic{});
}

void Meter::star(int ports) {
  const int near = sharing() - 1;
  const int far = size() - layout_.fewest_ranks_per_host();
  add(counted(divide_rounding_up(near, ports), near, near, near, 1.0 * near / size()),
      counted(divide_rounding_up(far, ports), far, far, far, 1.0 * far / size()));
}

void Meter::hand_over(Pairs pairs, double cells, bool is_return) {
  if (pairs.count > 0) {
    message([&](int rank) { return pairs.sits_out(rank) ? rank - 1 : nobody; }, 1, cells,
            1.0 * pairs.count / size());
    end_round(1, is_return);
  }
}

Cost Meter::cost(int chunks, double reduced, double copied) const {
  Cost total = spread_ ? on_shared_links(cost_, layout_, *spread_, radix_) : cost_;
  for (const auto& [number, channels] : channels_) {
    double& busiest = total.over(Link::network).busiest;
    busiest = std::max(busiest, channels.busiest(channels.all_rounds));
  }
  total.chunks = chunks;
  total.reduced = reduced;
  total.copied = copied;
  return total;
}

int Meter::crossing(const PeerOf& peer_of) const {
  if (!has_network() || sharing() == 1) {
    return has_network() ? 1 : 0;
  }
  int most = 0;
  for (const int host : {0, 1, layout_.host_count() / 2, layout_.host_count() - 1}) {
    const auto leaving = std::ranges::count_if(layout_.ranks_on_host(host), [&](int rank) {
      const int peer = peer_of(rank);
      return peer != nobody && layout_.host_of(peer) != host;
    });
    most = std::max(most, static_cast<int>(leaving));
  }
  return most;
}

void Meter::add(const Traffic& local, const Traffic& network) {
  Cost phase;
  phase.over(layout_.widest_local_link()) = local;
  phase.over(Link::network) = network;
  cost_ += phase;
}

Cost on_shared_links(Cost cost, const Layout& layout, Spread spread, int radix) {
  const int hosts = layout.host_count();
  if (layout.grid().kind == Grid::Kind::crossbar || hosts < 2) {
    return cost;
  }
  Meter meter{layout};
  double cells = 0;
  for (const Shift& shift : shifts_of(spread, hosts, std::max(radix, 2))) {
    for (int host = 0; host < hosts; ++host) {
      meter.route(layout.grid(), 0, layout.node_of(host),
                  layout.node_of((host + shift.distance) % hosts), shift.weight);
    }
    meter.end_round();
    cells += shift.weight;
  }
  const Traffic routed = meter.cost().over(Link::network);
  Traffic& network = cost.over(Link::network);
  const double overall_load = std::max(1.0, routed.busiest / cells);
  // Where one round holds all the distances they even each other out, but they start in order, so
  // the middle channels idle at first and at last.
  const double load = routed.volume / cells;
  network.volume *= network.rounds <= 1 ? (overall_load + load) / 2 : load;
  network.busiest *= overall_load;
  return cost;
}

Cost there_and_back(Cost one_way) {
  for (Traffic& traffic : one_way.links) {
    traffic.rounds *= 2;
    traffic.volume *= 2;
    traffic.mean_messages *= 2;
    traffic.mean_cells *= 2;
  }
  return one_way;
}

}  // namespace tutti
