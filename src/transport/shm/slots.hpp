// Slots are a short cut for a busy team on one host: each member raises one flag, which all the
// others read, where mailboxes would take a message for each pair.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "transport/shm/arena.hpp"

namespace tutti {

class TeamSlots;

/// Who has which of this rank's slots. Any thread may call.
class SlotTable {
 public:
  static constexpr int none = -1;

  explicit SlotTable(Arena& arena) : arena_(arena) {}

  /// If none is free, idle teams give theirs up, which are free once their peers have done so too.
  int claim();
  /// For a claim that no team came to use.
  void unclaim(int slot);

 private:
  friend class TeamSlots;

  struct Use {
    bool is_claimed = false;
    TeamSlots* holder = nullptr;
    std::uint64_t departures_due = 0;
    std::uint64_t calls_at_last_look = 0;
  };

  Arena& arena_;
  std::mutex mutex_;
  std::array<Use, Arena::slot_count> uses_;
};

/// The slots of a team's members. All hear from all in each call, so no member is more than one
/// call ahead, and two flags that take turns need no acknowledgement. Two members swap one flag
/// each instead, for the reason that crates.hpp gives.
class TeamSlots {
 public:
  /// `slots` is by rank, and holds this rank's claim at `own_rank`.
  TeamSlots(SlotTable& table, std::vector<Slot*> slots, int own_rank, bool is_threaded);
  TeamSlots(const TeamSlots&) = delete;
  TeamSlots& operator=(const TeamSlots&) = delete;
  ~TeamSlots() { leave(); }

  /// Begins a call; false if the slots have been given up.
  bool enter() {
    State idle = State::idle;
    if (is_threaded_) {
      return state_.compare_exchange_strong(idle, State::busy, std::memory_order_acquire);
    }
    return state_.load(std::memory_order_relaxed) == idle;
  }
  /// Ends a call once all flags have been read.
  void exit() {
    calls_.store(turn() + 1, std::memory_order_relaxed);
    state_.store(State::idle, std::memory_order_release);
  }
  /// Gives the slots up, without waiting for anyone.
  void leave();
  [[nodiscard]] bool has_left() const {
    return state_.load(std::memory_order_relaxed) == State::left;
  }
  /// Whether a member has left. If its flag is then still not raised, it never will be.
  [[nodiscard]] bool is_deserted() const {
    return slot_of(me_).departures.value.load(std::memory_order_acquire) != departures_before_;
  }

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int me() const { return me_; }
  [[nodiscard]] Flag& flag_of(int rank) const {
    const std::size_t side = turn() & 1;
    return size_ == 2 ? *pair_[static_cast<std::size_t>(rank) ^ side] : slot_of(rank).flags[side];
  }
  [[nodiscard]] bool is_raised(int rank, std::uint64_t stamp) const {
    return flag_of(rank).stamp.load(std::memory_order_acquire) == stamp;
  }

 private:
  friend class SlotTable;

  enum class State : std::uint8_t { idle, busy, left };

  [[nodiscard]] Slot& slot_of(int rank) const { return *slots_[static_cast<std::size_t>(rank)]; }
  [[nodiscard]] std::uint64_t turn() const { return calls_.load(std::memory_order_relaxed); }
  void depart();

  std::atomic<State> state_{State::idle};
  bool is_threaded_;
  int size_;
  int me_;
  std::atomic<std::uint64_t> calls_{0};
  std::array<Flag*, 2> pair_;
  std::vector<Slot*> slots_;
  SlotTable& table_;
  SlotTable::Use& use_;
  std::uint64_t departures_before_ = 0;
};

}  // namespace tutti
