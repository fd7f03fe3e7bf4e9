#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "common/numbers.hpp"

namespace tutti {

/// The ranks that run an algorithm, or one level of a hierarchy, together. An algorithm that is
/// written for a subgroup's members 0..size-1 can be part of any composition.
class Subgroup {
 public:
  /// Subgroups that one rank publishes to must differ in `channel`, unless their members are the
  /// same.
  Subgroup(std::vector<int> ranks, int own_member, std::uint8_t channel = 1)
      : ranks_(std::move(ranks)), me_(own_member), channel_(channel) {}

  static Subgroup everyone(int rank_count, int own_rank) {
    std::vector<int> ranks(static_cast<std::size_t>(rank_count));
    std::iota(ranks.begin(), ranks.end(), 0);
    return {std::move(ranks), own_rank};
  }

  [[nodiscard]] int size() const { return static_cast<int>(ranks_.size()); }
  [[nodiscard]] int me() const { return me_; }
  [[nodiscard]] std::uint8_t channel() const { return channel_; }
  /// The member's rank in the communicator.
  [[nodiscard]] int rank(int member) const { return ranks_[static_cast<std::size_t>(member)]; }
  /// The member `distance` places after and before this one, round the ring.
  [[nodiscard]] int ahead(int distance) const { return wrapped(me_ + distance, size()); }
  [[nodiscard]] int behind(int distance) const { return ahead(-distance); }

 private:
  std::vector<int> ranks_;
  int me_;
  std::uint8_t channel_;
};

}  // namespace tutti
