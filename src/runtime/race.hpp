// A race times the program's own calls of one kind and size range, so it makes none of its own.
//
// Now and then the champion and one challenger each take a few calls in a row: a duel. A challenger
// that clearly wins several in a row takes over. All this goes by counts of calls and by times on
// which the ranks have agreed, so every rank takes each step at the same call.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "heats/ratio.hpp"
#include "heats/turns.hpp"

namespace tutti {

class Race {
 public:
  /// The entrant that a race starts with.
  static constexpr std::size_t favourite = 0;
  static constexpr std::int64_t never = INT64_MAX / 2;

  /// Of each side in a duel, after one that warms up. The median counts, since a native MPI may
  /// need two calls before its allocator stops mapping fresh pages.
  static constexpr std::size_t timed_turns = 3;
  /// The champion's turns and then the challenger's, each with its nanoseconds and its work.
  using Samples = std::array<std::int64_t, 4 * timed_turns>;

  struct Rules {
    std::int64_t calls_before_first_duel = never;
    /// Duels cost at most one part in this many of the calls' time; 0 for no limit.
    double thrift = 100;
    std::int64_t calls_per_turn = 1;
    /// After a win. Senders that can run ahead show their lasting pace only in a long heat.
    std::int64_t calls_per_turn_to_confirm = 1;
    /// Where calls differ in size: their mean work. Times count for each unit of it, and a heat
    /// whose calls are far from this wins nothing.
    double usual_work = 1;
    /// The times hold waits for late ranks, so a duel says nothing unless its times lie well apart.
    bool has_waits = false;
  };

  Race() = default;
  explicit Race(Rules rules) { restart(rules); }
  /// Forgets all times and counts but that of the calls. The champion stays.
  void restart(Rules rules);

  /// Counts a call and returns true if the champion takes it untimed.
  bool count_if_plain() {
    if (calls_ >= plain_until_) {
      return false;
    }
    ++calls_;
    return true;
  }
  /// Once so many calls have been counted, none is plain.
  void set_alarm(std::int64_t calls);
  [[nodiscard]] bool has_alarm_rung() const { return calls_ >= alarm_at_; }

  /// Before the first duel. An entrant that may not win is only timed, beside the champion's call.
  void enter(bool may_win) { entrants_.push_back({may_win}); }
  [[nodiscard]] bool may_win(std::size_t entrant) const { return entrants_[entrant].may_win; }
  [[nodiscard]] std::size_t champion() const { return champion_; }
  /// The favourite takes all calls from now on.
  void call_off();

  [[nodiscard]] bool is_in_duel() const {
    return calls_ >= duel_at_ && !is_adjourned_ && entrants_.size() > 1;
  }
  [[nodiscard]] std::int64_t calls_per_turn() const;
  /// Whose turn the next call is.
  [[nodiscard]] std::size_t runner() const {
    return is_in_duel() && turns_.runner() != 0 ? challenger_ : champion_;
  }
  /// Where in the samples its time goes; none if it is not timed.
  [[nodiscard]] std::optional<std::size_t> sample_place() const;
  /// Counts that call. True if it ends a duel, which adjourns the race: the ranks then agree on
  /// `samples`, by their least or their mean, and all `resume` at the same call.
  bool count(std::int64_t nanoseconds, std::int64_t work = 1);
  [[nodiscard]] std::span<std::int64_t> samples() { return samples_; }
  /// Between duels. The champion takes all calls until `resume`.
  void adjourn();
  /// It first judges the duel that has ended, if there is one.
  void resume();

  [[nodiscard]] bool has_had_duel() const { return duels_in_cycle_ != 0; }
  /// A call's: the median over its latest duels; 0 if it has had none.
  [[nodiscard]] double seconds_of(std::size_t entrant) const;
  /// What the calls since the start took, by those medians, with what the duels added.
  [[nodiscard]] double total_seconds() const;
  [[nodiscard]] std::int64_t calls() const { return calls_; }
  [[nodiscard]] std::int64_t calls_since_start() const { return calls_ - started_at_; }

 private:
  struct Entrant {
    bool may_win = true;
    std::int64_t calls = 0;  ///< Not kept up for the champion, which has the rest.
    std::vector<double> seconds;
  };
  struct Heat {
    std::vector<double> seconds;  ///< Of a usual call, in each turn.
    bool is_usual = true;
  };

  [[nodiscard]] std::int64_t calls_of(std::size_t entrant) const;
  [[nodiscard]] Heat heat_of(std::size_t side) const;
  void record(std::size_t entrant, const Heat& heat);
  void judge();
  void plan_duel(std::int64_t gap);
  void find_plain_calls();

  std::int64_t calls_ = 0;
  std::int64_t plain_until_ = never;
  std::int64_t duel_at_ = never;
  std::int64_t alarm_at_ = never;
  std::int64_t started_at_ = 0;
  bool is_adjourned_ = false;
  Rules rules_;
  std::size_t champion_ = favourite;
  std::size_t challenger_ = 1;
  std::size_t duels_in_cycle_ = 0;
  Ratio lead_;  ///< The challenger's, in the duels that it has won in a row.
  Turns turns_{2, 1, timed_turns};
  std::int64_t calls_in_turn_ = 0;
  Samples samples_{};
  std::vector<Entrant> entrants_;
};

}  // namespace tutti
