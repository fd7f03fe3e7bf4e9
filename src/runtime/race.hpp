// A race times the program's own calls of one kind and size range, so it makes none of its own.
//
// Now and then the champion and one challenger each take a few calls in a row: a duel. A challenger
// that clearly wins several in a row takes over. All this goes by counts of calls and by times on
// which the ranks have agreed, so every rank takes each step at the same call.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace tutti {

class Race {
 public:
  /// The entrant that a race starts with.
  static constexpr std::size_t favourite = 0;

  struct Rules {
    std::int64_t calls_before_first_duel = INT64_MAX;
    std::size_t timed_calls = 1;  ///< In each heat, after one that warms up; at most 3.
    /// Duels cost at most one part in this many of the calls' time; 0 for no limit.
    double thrift = 100;
  };

  Race() = default;
  explicit Race(Rules rules) : rules_(rules), countdown_(rules.calls_before_first_duel) {}

  /// Counts a call and returns true if the favourite takes it untimed.
  bool count_if_plain() {
    if (countdown_ <= 0 || champion_ != favourite) {
      return false;
    }
    --countdown_;
    return true;
  }

  /// Before the first duel. An entrant that may not win is only timed, beside the champion's call.
  void enter(bool may_win) { entrants_.push_back({may_win}); }
  [[nodiscard]] std::size_t entrant_count() const { return entrants_.size(); }
  [[nodiscard]] bool may_win(std::size_t entrant) const { return entrants_[entrant].may_win; }
  [[nodiscard]] std::size_t champion() const { return champion_; }

  [[nodiscard]] bool is_in_duel() const { return countdown_ <= 0 && entrants_.size() > 1; }
  /// Whose turn the next call is.
  [[nodiscard]] std::size_t runner() const {
    return is_in_duel() && duel_calls_ > rules_.timed_calls ? challenger_ : champion_;
  }
  /// Counts that call. True if it ends a duel: the ranks then agree on `samples`, and `judge`.
  bool count(std::int64_t nanoseconds);
  [[nodiscard]] std::span<std::int64_t> samples() {
    return std::span{samples_}.first(2 * rules_.timed_calls);
  }
  void judge();

  /// The median over its latest duels; 0 if it has had none.
  [[nodiscard]] double seconds_of(std::size_t entrant) const;
  /// What all the calls took, by those medians, with what the duels added.
  [[nodiscard]] double total_seconds() const;
  [[nodiscard]] std::int64_t calls() const {
    return calls_planned_ + rules_.calls_before_first_duel - countdown_;
  }

 private:
  struct Entrant {
    bool may_win = true;
    std::int64_t calls = 0;  ///< But for those of the favourite, which has the rest.
    std::vector<double> seconds;
  };

  double record_heat(std::size_t entrant, std::span<std::int64_t> heat);

  Rules rules_;
  std::int64_t countdown_ = INT64_MAX;
  std::size_t champion_ = favourite;
  std::int64_t calls_planned_ = 0;  ///< Since the first duel began.
  std::size_t challenger_ = 1;
  std::size_t duel_calls_ = 0;
  std::size_t duels_in_cycle_ = 0;
  int wins_ = 0;
  std::array<std::int64_t, 6> samples_{};
  std::vector<Entrant> entrants_;
};

}  // namespace tutti
