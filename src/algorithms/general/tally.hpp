#pragma once

#include "algorithms/cost.hpp"

namespace tutti {

/// Turns what each rank of a flat algorithm does into a `Cost`. The ranks of a host share its port.
///
/// The result is exact where all links are of one kind. Elsewhere it is an estimate that needs no
/// walk over the ranks, and that never understates what a rank sends within its host.
class Tally {
 public:
  /// How the algorithm numbers its members: by rank, or as `team_by_host` does.
  enum class Numbering : std::uint8_t { by_rank, by_host };
  /// Who talks in a group: each member to all the others, or one of them to the rest.
  enum class Talk : std::uint8_t { all, hub };

  explicit Tally(const Layout& layout, Numbering numbering = Numbering::by_rank);

  [[nodiscard]] int size() const { return layout_.rank_count(); }

  /// Adds a message from every member to the one `distance` places on to the current round.
  void shift(int distance, double cells);
  /// Closes the current round, which happens `times` times.
  void end_round(int times = 1);

  /// A round in which groups of `members` that lie `stride` apart talk, `cells` to a message.
  /// Aligned groups start at multiples of their extent.
  void groups(int members, int stride, double cells, Talk talk, bool are_aligned = true);
  /// Every member sends one cell to every other, to `ports` of them in a round.
  void all_pairs(int ports);
  /// One member exchanges a cell with every other, with `ports` of them in a round.
  void star(int ports);
  /// One cell passes along all members.
  void chain();

  /// The sum so far, with the work that is not in messages.
  [[nodiscard]] Cost cost(int chunks, double reduced, double copied) const;

 private:
  [[nodiscard]] bool has_network() const { return layout_.host_count() > 1; }
  [[nodiscard]] int sharing() const { return layout_.most_ranks_per_host(); }
  void add(Link link, const Traffic& traffic);

  const Layout& layout_;
  Link local_;
  bool are_hosts_consecutive_;
  Traffic local_round_;
  Traffic network_round_;
  Cost cost_;
};

/// Messages that are later answered in reverse, which loads the other direction of each port.
Cost there_and_back(Cost one_way);

/// What it adds when neighbours pair up: one hands the other `cells` cells to reduce, sits the
/// algorithm out, and gets the result back.
Cost cost_of_pairing(const Layout& layout, int cells);

}  // namespace tutti
