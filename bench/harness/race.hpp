// Contenders take turns at one workload. A machine's speed drifts, even within a run, so only
// rounds that lie side by side compare fairly.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/workload.hpp"
#include "report/statistics.hpp"

namespace tutti::bench {

struct Contender {
  Side side = Side::tutti;
  /// What to force, such as "ring:segment=64k"; empty for Tutti's own choice.
  std::string pick;
};

/// A race takes about `rounds + 1` times the longer of `round_seconds` and one call, a contender.
struct Effort {
  int rounds = 9;
  double round_seconds = 0.004;
  int calls_per_round = 0;  ///< If not 0, it replaces `round_seconds`.
  int warmup_calls = 1;
  bool checks_every_round = false;  ///< Otherwise only the warm-up's result is checked.
};

/// It is the same on all ranks.
struct Standing {
  /// A call's mean time until the last rank is done, for each round. Empty if the pick cannot
  /// serve: the time would be another algorithm's.
  std::vector<double> seconds;
  std::string algorithm;  ///< What ran; "host" if Tutti passed the calls on, or never saw them.
  std::string parameters;
  std::uint64_t calls = 0;  ///< Timed ones, on one rank.
  std::uint64_t calls_served = 0;
  bool is_right = true;
};

/// Collective. It leaves nothing forced. The standings are in the contenders' order.
std::vector<Standing> race(Workload& workload, const std::vector<Contender>& contenders,
                           const Effort& effort);

/// Collective: one round of `calls` calls, with whatever is forced now. Returns their mean seconds.
double time_round(Workload& workload, Side side, int calls);

/// Round by round, `baseline`'s time over `other`'s.
Quartiles speedup_of(const Standing& other, const Standing& baseline);

}  // namespace tutti::bench
