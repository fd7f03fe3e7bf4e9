// The random program's choices.
#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "../harness.hpp"

namespace suite {

/// All ranks draw the same numbers, so whether a draw is made may depend neither on a rank nor on
/// its communicator. What may goes by `own()`.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_(seed) {}

  std::uint64_t bits() { return mix(mix(seed_, ++draws_), seed_); }
  std::size_t below(std::size_t limit) { return bits() % limit; }
  int int_below(int limit) { return static_cast<int>(below(static_cast<std::size_t>(limit))); }
  bool one_in(std::size_t odds) { return below(odds) == 0; }
  /// Below 2 to that power, and each order of magnitude about as often.
  int of_up_to_bits(std::size_t most) { return int_below(2 << below(most)); }

  /// Dice that are the same on all ranks, and may be drawn from any number of times.
  Dice shared() { return Dice{bits()}; }
  /// Dice that differ between ranks.
  Dice own() { return Dice{mix(bits(), static_cast<unsigned>(rank_in()))}; }

  template <typename T>
  void shuffle(std::vector<T>& values) {
    std::ranges::shuffle(values, std::mt19937_64{bits()});
  }

 private:
  std::uint64_t seed_;
  std::uint64_t draws_ = 0;
};

/// Deals each number below its size once before any comes again, so a short run meets them all.
class Deck {
 public:
  explicit Deck(std::size_t size) : size_(size) {}

  std::size_t deal(Dice& dice) {
    if (left_.empty()) {
      left_.resize(size_);
      std::iota(left_.begin(), left_.end(), 0);
      dice.shuffle(left_);
    }
    const std::size_t card = left_.back();
    left_.pop_back();
    return card;
  }

 private:
  std::size_t size_;
  std::vector<std::size_t> left_;
};

}  // namespace suite
