#pragma once

#include <cstdint>
#include <vector>

namespace tutti {

class Team;

/// Finds who keeps a team waiting, with no common clock: where all hear from all, the ranks leave
/// a call together, so the one that spent least time in it came last.
class Lateness {
 public:
  /// After each such call, on all members. Now and then they compare their times.
  void note(Team& team, std::uint64_t call_ticks);

 private:
  std::vector<std::uint64_t> ticks_;
  std::size_t calls_in_batch_ = 4;
};

}  // namespace tutti
