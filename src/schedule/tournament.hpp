#pragma once

#include <algorithm>

namespace tutti {

/// The order in which the ranks of an exchange meet. Both ends of each pair come to it in the same
/// round, so a rank that serves only a few pairs at a time cannot deadlock.
///
/// Ranks a and b meet in round a + b. In an even team the last rank is left out of that sum, and
/// meets whoever would otherwise sit the round out.
struct Tournament {
  int rank_count;

  [[nodiscard]] int round_count() const { return (rank_count - 1) | 1; }

  [[nodiscard]] int round_of(int rank, int other) const {
    const auto [lower, higher] = std::minmax(rank, other);
    return (lower + (higher == round_count() ? lower : higher)) % round_count();
  }

  /// The rank itself, in the round that it sits out.
  [[nodiscard]] int partner_of(int rank, int round) const {
    const int rounds = round_count();
    if (rank == rounds) {
      return (round + (round % 2) * rounds) / 2;
    }
    const int partner = round - rank + (round < rank ? rounds : 0);
    return partner == rank && rank_count > rounds ? rounds : partner;
  }
};

}  // namespace tutti
