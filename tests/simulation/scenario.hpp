// What a seed stands for: a machine, its settings, and a legal program.
#pragma once

#include "exercise.hpp"
#include "runtime/agreement.hpp"
#include "runtime/thresholds.hpp"

namespace tutti::test {

/// One statement of a thread's program. A rank skips those of a team that it is not in.
struct Step {
  enum class Kind : std::uint8_t {
    make_team,  ///< It frees the team that had its place.
    force,      ///< Replaces what was forced on the team before.
    call,       ///< A blocking call, the start of a non-blocking one, or a persistent one's init.
    unknown_call,  ///< A barrier that only the native MPI understands.
    start,         ///< Each rank starts the `calls` in an order of its own.
    complete,      ///< And waits for them likewise.
  };
  static constexpr int nobody = -1;

  Kind kind = Kind::call;
  std::size_t team = 0;  ///< Its place among the thread's teams.
  Exercise exercise;
  std::vector<int> members;        ///< Of a new team, whose graph is the exercise's.
  std::optional<Pick> forced;      ///< On the exercise's collective.
  std::vector<std::size_t> calls;  ///< The steps that made them.
  /// This member makes the call only after all have returned that need not wait for it.
  int late_rank = nobody;

  [[nodiscard]] std::string describe() const;
};

using Program = std::vector<Step>;

struct Scenario {
  static constexpr std::size_t teams_per_thread = 2;

  explicit Scenario(std::uint64_t seed);
  [[nodiscard]] int rank_count() const { return static_cast<int>(agreed.places.size()); }
  [[nodiscard]] bool is_all_shared() const { return has_shared_memory && agreed.host_count == 1; }
  [[nodiscard]] std::string describe() const;

  Agreement agreed;
  Thresholds thresholds;
  bool has_shared_memory;
  bool can_read_peers;
  bool has_hook;  ///< The native MPI moves Tutti's calls from within its own.
  bool has_progress_thread;
  std::size_t free_slots;
  std::size_t ring_descriptors;
  std::optional<std::size_t> free_pool_units;  ///< None if it is all free.
  std::int64_t tick_nanoseconds;
  std::int64_t native_call_nanoseconds;
  int steps_per_quirk;  ///< How seldom a rank departs from the others in each way that it may.
  std::vector<Program> programs;  ///< One for each thread of a rank.
};

}  // namespace tutti::test
