#pragma once

#include <cstdint>
#include <vector>

#include "execute/task.hpp"
#include "runtime/statistics.hpp"
#include "runtime/vote.hpp"

namespace tutti {

/// Finds who keeps a team waiting, with no common clock: where all ranks meet, they leave a call
/// together, so the one that spent least time in it came last.
class Lateness {
 public:
  /// After each such call, on all members. True if it asks for a vote, to compare their times.
  bool note(std::int64_t call_nanoseconds);
  void propose(Vote& vote, const Reach& reach) const;
  void conclude(Vote& vote, const Reach& reach, Statistics& statistics);

 private:
  std::vector<std::int64_t> nanoseconds_;
  std::size_t calls_in_batch_ = 4;
};

}  // namespace tutti
