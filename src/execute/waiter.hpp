#pragma once

#include <chrono>
#include <vector>

namespace tutti {

/// What a waiting rank needs of the MPI around it.
class Watch {
 public:
  virtual ~Watch() = default;

  /// Lets the host MPI move the program's own messages, which a peer may need before it can join.
  virtual void drive_host() = 0;
  /// Reports that nothing has come from these ranks of the job for too long, and ends it.
  virtual void time_out(const std::vector<int>& awaited) = 0;

  bool is_oversubscribed = false;
  double timeout_seconds = 0;  ///< 0 for none.
};

/// The one wait loop's policy: spin briefly, then share the processor and keep the host MPI going.
class Waiter {
 public:
  /// A poll that makes a system call takes as long as many that read memory.
  explicit Waiter(Watch& watch, bool polls_are_slow = false)
      : watch_(watch), poll_weight_(polls_are_slow ? slow_poll_weight : 1) {}

  void note_progress() { idle_polls_ = 0; }

  /// Call it after each poll that found nothing. `awaited` lists job ranks, for a time-out.
  template <typename Awaited>
  void pause(Awaited awaited) {
    idle_polls_ += poll_weight_;
    if ((idle_polls_ > eager_polls || watch_.is_oversubscribed) && rest()) [[unlikely]] {
      watch_.time_out(awaited());
    }
  }

  template <typename Condition>
  void until(Condition is_met, int awaited_rank) {
    while (!is_met()) {
      pause([&] { return std::vector{awaited_rank}; });
    }
    note_progress();
  }

 private:
  static constexpr long slow_poll_weight = 16;
  static constexpr long eager_polls = 512;

  /// True if the time is up.
  bool rest();

  Watch& watch_;
  long poll_weight_;
  long idle_polls_ = 0;
  std::chrono::steady_clock::time_point idle_since_;
};

}  // namespace tutti
