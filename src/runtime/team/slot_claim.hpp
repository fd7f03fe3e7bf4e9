#pragma once

#include <memory>

#include "execute/task.hpp"
#include "runtime/vote.hpp"

namespace tutti {

/// Gets slots for a team that is busy, and again if a member has had to give them up. A call goes
/// through slots on all ranks or on none, so all count the same misses.
class SlotClaim {
 public:
  explicit SlotClaim(std::uint64_t misses_before_claim)
      : least_patience_(misses_before_claim), patience_(misses_before_claim) {}

  /// Null until they have been agreed on.
  [[nodiscard]] TeamSlots* slots() const { return slots_.get(); }
  /// After a call that slots could have carried, but did not. True if it asks for a vote.
  bool note_miss() { return ++misses_ >= patience_; }

  void propose(Vote& vote, const Channel& channel);
  void conclude(Vote& vote, const Channel& channel, bool is_threaded);

 private:
  std::unique_ptr<TeamSlots> slots_;
  std::uint64_t least_patience_;
  std::uint64_t patience_;
  std::uint64_t misses_ = 0;
};

}  // namespace tutti
