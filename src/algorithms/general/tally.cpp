#include "algorithms/general/tally.hpp"

#include <algorithm>

#include "common/numbers.hpp"

namespace tutti {
namespace {

void add_messages(Traffic& round, int messages, double cells_through_port) {
  round.messages += messages;
  round.volume += cells_through_port;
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

Tally::Tally(const Layout& layout, Numbering numbering)
    : layout_(layout),
      local_(layout.widest_local_link()),
      are_hosts_consecutive_(numbering == Numbering::by_host || layout.is_in_blocks()) {}

void Tally::shift(int distance, double cells) {
  const int shorter_way = std::min(distance, size() - distance);
  if (are_hosts_consecutive_ ? shorter_way < sharing() : sharing() > 1) {
    add_messages(local_round_, 1, cells);
  }
  if (has_network()) {
    const int crossing = are_hosts_consecutive_ ? std::min(shorter_way, sharing()) : sharing();
    add_messages(network_round_, 1, cells * crossing);
  }
}

void Tally::end_round(int times) {
  add(local_, repeated(local_round_, times));
  add(Link::network, repeated(network_round_, times));
  local_round_ = network_round_ = {};
}

void Tally::groups(int members, int stride, double cells, Talk talk, bool are_aligned) {
  const int peers = members - 1;
  const int extent = stride * members;
  int near = std::min(peers, sharing() - 1);
  int far = has_network() ? peers : 0;
  int crossing = talk == Talk::all ? sharing() : std::min(sharing(), std::max(1, size() / extent));
  if (are_hosts_consecutive_ && has_network()) {
    near = std::min(peers, divide_rounding_up(sharing(), stride) - 1);
    crossing = talk == Talk::all ? std::min(sharing(), extent) : 1;
    const bool hosts_start_alike = are_aligned && sharing() == layout_.fewest_ranks_per_host();
    if (hosts_start_alike && sharing() % stride == 0 &&
        (sharing() % extent == 0 || extent % sharing() == 0)) {
      far -= near;
    }
  }
  add_messages(local_round_, near, near * cells);
  add_messages(network_round_, far, far * cells * crossing);
  end_round();
}

void Tally::all_pairs(int ports) {
  const int rounds = divide_rounding_up(size() - 1, ports);
  const int near = sharing() - 1;
  // A host's ranks meet at the shortest distances and again at the longest.
  const int near_distances = std::min(size() - 1, 2 * near);
  add(local_,
      counted(std::min(rounds, near_distances), rounds == 1 ? near : near_distances, near, near));
  if (has_network()) {
    const int ranks = std::min(sharing(), size() / 2);
    const int cells = ranks * (size() - ranks);
    add(Link::network, counted(rounds, cells, size() - layout_.fewest_ranks_per_host(), cells));
  }
}

void Tally::star(int ports) {
  const int near = sharing() - 1;
  const int far = size() - layout_.fewest_ranks_per_host();
  add(local_, counted(divide_rounding_up(near, ports), near, near, near));
  add(Link::network, counted(divide_rounding_up(far, ports), far, far, far));
}

void Tally::chain() {
  const int hops = size() - 1;
  const int near = size() - layout_.host_count();
  const int far = are_hosts_consecutive_ ? hops - near : hops;
  if (near > 0) {
    add(local_, counted(near, near, 1, 1));
  }
  if (far > 0) {
    add(Link::network, counted(far, far, 1, are_hosts_consecutive_ ? 1 : sharing()));
  }
}

Cost Tally::cost(int chunks, double reduced, double copied) const {
  Cost total = cost_;
  total.chunks = chunks;
  total.reduced = reduced;
  total.copied = copied;
  return total;
}

void Tally::add(Link link, const Traffic& traffic) {
  Cost phase;
  phase.over(link) = traffic;
  cost_ += phase;
}

Cost cost_of_pairing(const Layout& layout, int cells) {
  Tally tally{layout};
  tally.groups(2, 1, cells, Tally::Talk::hub);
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
