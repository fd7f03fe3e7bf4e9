#pragma once

#include <cstddef>

namespace tutti {

/// Whose turn it is in a heat. A machine's speed drifts, so only times that lie side by side
/// compare fairly. In each round, each runner has one turn to warm up and then its timed ones. The
/// rounds go there and back, so that a steady drift favours nobody.
class Turns {
 public:
  Turns(std::size_t runners, std::size_t rounds, std::size_t timed_turns)
      : runners_(runners), rounds_(rounds), timed_turns_(timed_turns) {}

  [[nodiscard]] bool are_over() const { return round() == rounds_; }
  [[nodiscard]] std::size_t runner() const {
    const std::size_t place = turn_ / (timed_turns_ + 1) % runners_;
    return round() % 2 == 0 ? place : runners_ - 1 - place;
  }
  [[nodiscard]] bool is_timed() const { return turn_ % (timed_turns_ + 1) != 0; }
  /// Of a timed turn: how many the runner has had before it.
  [[nodiscard]] std::size_t sample() const {
    return round() * timed_turns_ + turn_ % (timed_turns_ + 1) - 1;
  }
  void next() { ++turn_; }

 private:
  [[nodiscard]] std::size_t round() const { return turn_ / (timed_turns_ + 1) / runners_; }

  std::size_t runners_;
  std::size_t rounds_;
  std::size_t timed_turns_;
  std::size_t turn_ = 0;
};

}  // namespace tutti
