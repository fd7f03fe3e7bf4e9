#include "transport/shm/slots.hpp"

#include <cassert>
#include <utility>

namespace tutti {

int SlotTable::claim() {
  const std::lock_guard lock{mutex_};
  for (std::size_t slot = 0; slot < uses_.size(); ++slot) {
    Use& use = uses_[slot];
    // Pairs with the release of each peer's departure: it has done with the slot.
    if (!use.is_claimed &&
        arena_.slots[slot].departures.value.load(std::memory_order_acquire) == use.departures_due) {
      use.is_claimed = true;
      return static_cast<int>(slot);
    }
  }
  for (Use& use : uses_) {
    TeamSlots* holder = use.holder;
    auto idle = TeamSlots::State::idle;
    if (holder != nullptr &&
        std::exchange(use.calls_at_last_look, holder->turn()) == holder->turn() &&
        holder->state_.compare_exchange_strong(idle, TeamSlots::State::left)) {
      holder->depart();
    }
  }
  return none;
}

void SlotTable::unclaim(int slot) {
  const std::lock_guard lock{mutex_};
  uses_[static_cast<std::size_t>(slot)].is_claimed = false;
}

TeamSlots::TeamSlots(SlotTable& table, std::vector<Slot*> slots, int own_rank, bool is_threaded)
    : is_threaded_(is_threaded),
      size_(static_cast<int>(slots.size())),
      me_(own_rank),
      pair_{slots.front()->flags.data(), slots.back()->flags.data()},
      slots_(std::move(slots)),
      table_(table),
      use_(table.uses_[static_cast<std::size_t>(&slot_of(me_) - table.arena_.slots.data())]) {
  const std::lock_guard lock{table_.mutex_};
  assert(use_.is_claimed && use_.holder == nullptr);
  use_.holder = this;
  use_.calls_at_last_look = UINT64_MAX;
  departures_before_ = use_.departures_due;
}

void TeamSlots::leave() {
  const std::lock_guard lock{table_.mutex_};
  if (state_.exchange(State::left) != State::left) {
    depart();
  }
}

void TeamSlots::depart() {
  for (int rank = 0; rank < size_; ++rank) {
    if (rank != me_) {
      slot_of(rank).departures.value.fetch_add(1, std::memory_order_release);
    }
  }
  use_.departures_due += slots_.size() - 1;
  use_.holder = nullptr;
  use_.is_claimed = false;
}

}  // namespace tutti
