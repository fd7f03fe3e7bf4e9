// The catalogue's `short` entries: each rank shows its data once, and then takes what it needs from
// the others'. Slots and mailboxes carry the same data to the same code, so they give the same
// bits.
#pragma once

#include "execute/task.hpp"

namespace tutti {

/// Through a team's slots, for the collectives in which all hear from all. Between its two halves,
/// the caller waits for `are_all_raised`.
struct FlagExchange {
  void (*raise)(const Call& call, const TeamSlots& slots, std::uint64_t stamp);
  void (*combine)(const Call& call, const TeamSlots& slots);

  static const FlagExchange& of(Collective collective, int rank_count);
};

/// `next` is how many ranks' flags have been seen so far.
[[gnu::always_inline]] inline bool are_all_raised(const Call& call, const TeamSlots& slots,
                                                  std::uint64_t stamp, int& next) {
  if (slots.size() == 2) {
    // Asking for a few lines with every look lets them cross with the flag. Asking for more would
    // only take them from their writer.
    constexpr std::size_t eager_bytes = 512;
    const Flag& flag = slots.flag_of(1 - slots.me());
    if (call.bytes > Flag::inline_bytes && call.bytes <= eager_bytes) {
      for (std::size_t at = 0; at < call.bytes; at += cache_line_bytes) {
        __builtin_prefetch(flag.payload.data() + at);
      }
    }
    return flag.stamp.load(std::memory_order_acquire) == stamp;
  }
  while (next < slots.size() && slots.is_raised(next, stamp)) {
    ++next;
  }
  return next == slots.size();
}

class ShortTask final : public Task {
 public:
  /// With `slots`, this rank has raised its flag there. It turns to the mailboxes if a member has
  /// given the slots up. The arguments outlive the run.
  void start(const Call& call, const Channel& channel, TeamSlots* slots = nullptr);
  /// The root of a Bcast or Scatter tells the others the call's size, and nothing else.
  void start_announcement(const Call& call, const Channel& channel);

  bool progress() override;
  void list_awaited(std::vector<Awaited>& awaited) const override;
  [[nodiscard]] bool has_begun() const override { return has_begun_; }
  [[nodiscard]] bool uses_slots() const { return slots_ != nullptr; }

 private:
  /// Without this rank.
  struct Ranks {
    int first = 0;
    int end = 0;
  };

  bool watch_flags();
  bool post();
  bool collect_in_pair();
  bool collect();

  const Call* call_ = nullptr;
  const Channel* channel_ = nullptr;
  TeamSlots* slots_ = nullptr;
  Header header_;
  Ranks readers_;
  Ranks senders_;
  int next_sender_ = 0;
  bool is_announcement_ = false;
  bool has_begun_ = false;
  bool has_posted_ = false;
  bool has_collected_ = false;
  Outbox outbox_;
};

}  // namespace tutti
