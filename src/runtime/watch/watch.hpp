#pragma once

#include <mutex>

#include "report/profile.hpp"
#include "runtime/watch/current_call.hpp"
#include "runtime/watch/stacks.hpp"

namespace tutti {

/// As `tutti_role`, in interpose/back_end.h.
enum class Role : std::uint8_t { collective, start, wait, poll, other };

/// An MPI call of the program's, with its times in ticks. `current_call` has the rest.
struct TimedCall {
  const char* symbol;  ///< A literal.
  Role role;
  std::uint64_t start;
  std::uint64_t end;
};

/// Splits this rank's time between computing and the sites of its MPI calls. While several threads
/// are in such calls, the time counts once.
class Watch {
 public:
  Watch(bool is_threaded, std::uint64_t now) : is_threaded_(is_threaded), last_end_(now) {}

  /// On the call's thread, before it returns.
  void note(const TimedCall& call);
  /// The time since the last call was the report's own.
  void skip_to(std::uint64_t now);
  /// The program has come to its end.
  void stop(std::uint64_t now);
  /// Adds this rank's sites and its time of computing.
  void add_to(Profile& profile, int rank, double seconds_per_tick);

 private:
  struct Bin {
    std::uint64_t count = 0;
    std::uint64_t ticks = 0;
  };
  struct Durations {
    Profile::Likeness likeness;
    std::array<Bin, 48> by_logarithm{};
  };
  struct Site {
    Role role = Role::other;
    bool is_tuttis_own = false;
    std::uint64_t count = 0;
    std::uint64_t ticks = 0;
    std::uint64_t collective_ticks = 0;
    std::uint64_t computing_ticks = 0;  ///< That led up to it.
    std::vector<Durations> durations;
  };

  Site& site_of(const TimedCall& call);
  static void add_duration(Site& site, Meeting meeting, std::uint64_t ticks);

  bool is_threaded_;
  std::mutex mutex_;
  Stacks stacks_;
  std::vector<Site> sites_;  ///< By the stacks' numbers.
  std::uint64_t last_end_;
  bool has_just_polled_ = false;
  std::uint64_t computing_ticks_ = 0;
  std::uint64_t computing_ticks_at_last_wait_ = 0;
};

}  // namespace tutti
