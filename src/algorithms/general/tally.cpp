#include "algorithms/general/tally.hpp"

#include <algorithm>

#include "common/numbers.hpp"

namespace tutti {
namespace {

void add_message(Traffic& round, double cells_through_port) {
  if (cells_through_port > 0) {
    round.messages += 1;
    round.volume += cells_through_port;
  }
}

Traffic repeated(const Traffic& round, double times) {
  return {.rounds = round.messages > 0 ? times : 0,
          .volume = round.volume * times,
          .messages = round.messages * times,
          .busiest = round.volume * times};
}

Traffic counted(int rounds, int volume, int messages, int busiest) {
  return {static_cast<double>(rounds), static_cast<double>(volume), static_cast<double>(messages),
          static_cast<double>(busiest)};
}

}  // namespace

void Tally::message(const PeerOf& peer_of, int nearest, double cells) {
  if (sharing() > (layout_.is_in_blocks() ? nearest : 1)) {
    add_message(local_round_, cells);
  }
  add_message(network_round_, cells * crossing(peer_of));
}

void Tally::shift(int distance, double cells) {
  message([&](int rank) { return (rank + distance) % size(); },
          std::min(distance, size() - distance), cells);
}

void Tally::end_round(int times) {
  add(repeated(local_round_, times), repeated(network_round_, times));
  local_round_ = network_round_ = {};
}

void Tally::ring(int rounds) {
  const Traffic traffic = counted(rounds, rounds, rounds, rounds);
  add(sharing() > 1 ? traffic : Traffic{}, has_network() ? traffic : Traffic{});
}

void Tally::chain(bool is_by_host) {
  const bool enters_hosts_once = is_by_host || layout_.is_in_blocks();
  const int near = size() - layout_.host_count();
  const int far = enters_hosts_once ? layout_.host_count() - 1 : size() - 1;
  add(near > 0 ? counted(near, near, 1, 1) : Traffic{},
      far > 0 ? counted(far, far, 1, enters_hosts_once ? 1 : sharing()) : Traffic{});
}

void Tally::all_pairs(int ports) {
  const int rounds = divide_rounding_up(size() - 1, ports);
  const int near = sharing() - 1;
  // A host's ranks meet at the shortest distances and again at the longest.
  const int near_distances = std::min(size() - 1, 2 * near);
  const int ranks = std::min(sharing(), size() / 2);
  const int cells = ranks * (size() - ranks);
  add(counted(std::min(rounds, near_distances), rounds == 1 ? near : near_distances, near, near),
      has_network() ? counted(rounds, cells, size() - layout_.fewest_ranks_per_host(), cells)
                    : Traffic{});
}

void Tally::star(int ports) {
  const int near = sharing() - 1;
  const int far = size() - layout_.fewest_ranks_per_host();
  add(counted(divide_rounding_up(near, ports), near, near, near),
      counted(divide_rounding_up(far, ports), far, far, far));
}

Cost Tally::cost(int chunks, double reduced, double copied) const {
  Cost total = spread_ ? on_shared_links(cost_, layout_, *spread_, radix_) : cost_;
  total.chunks = chunks;
  total.reduced = reduced;
  total.copied = copied;
  return total;
}

int Tally::crossing(const PeerOf& peer_of) const {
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

void Tally::add(const Traffic& local, const Traffic& network) {
  Cost phase;
  phase.over(layout_.widest_local_link()) = local;
  phase.over(Link::network) = network;
  cost_ += phase;
}

Cost Pairs::cost(const Layout& layout, int cells) const {
  if (count == 0) {
    return {};
  }
  Tally tally{layout};
  tally.message([&](int rank) { return sits_out(rank) ? rank - 1 : Tally::nobody; }, 1, cells);
  tally.end_round();
  return there_and_back(tally.cost(1, cells, 0));
}

Cost there_and_back(Cost one_way) {
  for (Traffic& traffic : one_way.links) {
    traffic.rounds *= 2;
    traffic.volume *= 2;
  }
  return one_way;
}

}  // namespace tutti
