#pragma once

#include <algorithm>
#include <functional>
#include <optional>

#include "algorithms/cost.hpp"
#include "algorithms/grid/shared_links.hpp"

namespace tutti {

/// Turns what each rank of a flat algorithm does into a `Cost`. The ranks of a host share its port.
///
/// The result is exact where all links are of one kind. Elsewhere it is an estimate from a few
/// hosts, which never understates what a rank sends within its host.
class Tally {
 public:
  /// The rank that a rank talks to; `nobody` if it does not.
  using PeerOf = std::function<int(int rank)>;
  static constexpr int nobody = -1;

  /// With a `spread`, the cost allows for channels of a mesh or torus that messages share.
  explicit Tally(const Layout& layout, std::optional<Spread> spread = {}, int radix = 2)
      : layout_(layout), spread_(spread), radix_(radix) {}

  [[nodiscard]] int size() const { return layout_.rank_count(); }

  /// Adds a message for each rank to the current round. No two peers are closer than `nearest`.
  void message(const PeerOf& peer_of, int nearest, double cells);
  /// Likewise, to the rank `distance` places on, round the ring.
  void shift(int distance, double cells);
  /// Closes the current round, which happens `times` times.
  void end_round(int times = 1);

  /// Rounds in which each member of `everyone_by_host` sends a cell to the next.
  void ring(int rounds);
  /// One cell passes along all ranks, host by host or in rank order.
  void chain(bool is_by_host);
  /// Every rank sends one cell to every other, to `ports` of them in a round.
  void all_pairs(int ports);
  /// One rank exchanges a cell with every other, with `ports` of them in a round.
  void star(int ports);

  /// The sum so far, with the work that is not in messages.
  [[nodiscard]] Cost cost(int chunks, double reduced, double copied) const;

 private:
  [[nodiscard]] bool has_network() const { return layout_.host_count() > 1; }
  [[nodiscard]] int sharing() const { return layout_.most_ranks_per_host(); }
  /// The most ranks of one host whose peers are on others.
  [[nodiscard]] int crossing(const PeerOf& peer_of) const;
  void add(const Traffic& local, const Traffic& network);

  const Layout& layout_;
  std::optional<Spread> spread_;
  int radix_;
  Traffic local_round_;
  Traffic network_round_;
  Cost cost_;
};

/// Messages that are later answered in reverse, which loads the other direction of each port.
Cost there_and_back(Cost one_way);

/// The first `count` pairs of ranks each take one *seat* in an algorithm, and the other ranks one
/// each. A pair's second rank hands its data to the first, and gets the result back.
struct Pairs {
  int count = 0;

  [[nodiscard]] bool includes(int member) const { return member < 2 * count; }
  [[nodiscard]] bool sits_out(int member) const { return includes(member) && member % 2 == 1; }
  [[nodiscard]] int seat_of(int member) const {
    return includes(member) ? member / 2 : member - count;
  }
  [[nodiscard]] int member_at(int seat) const { return seat + std::min(seat, count); }
  /// What the two handovers of `cells` cells add to the algorithm's cost.
  [[nodiscard]] Cost cost(const Layout& layout, int cells) const;
};

}  // namespace tutti
