#include "runtime/team/slot_claim.hpp"

#include <algorithm>

namespace tutti {

/// Each rank has an item, in which only it puts a number that can be the least.
void SlotClaim::propose(Vote& vote, const Channel& channel) {
  if (misses_ < patience_) {
    return;
  }
  slots_.reset();
  const int own = channel.memory->slots().claim();
  for (int rank = 0; rank < channel.reach->size(); ++rank) {
    vote.put(Vote::Of::least, rank == channel.reach->own_rank ? own : INT64_MAX);
  }
}

void SlotClaim::conclude(Vote& vote, const Channel& channel, bool is_threaded) {
  if (misses_ < patience_) {
    return;
  }
  misses_ = 0;
  const Reach& reach = *channel.reach;
  SharedMemory& memory = *channel.memory;
  std::vector<Slot*> slots;
  int own = SlotTable::none;
  for (int rank = 0; rank < reach.size(); ++rank) {
    const auto claim = static_cast<int>(vote.take(Vote::Of::least));
    own = rank == reach.own_rank ? claim : own;
    if (claim != SlotTable::none) {
      slots.push_back(
          &memory.arena_of(reach.local_index(rank)).slots.at(static_cast<std::size_t>(claim)));
    }
  }
  if (std::ssize(slots) == reach.size()) {
    slots_ =
        std::make_unique<TeamSlots>(memory.slots(), std::move(slots), reach.own_rank, is_threaded);
    patience_ = least_patience_;
    return;
  }
  if (own != SlotTable::none) {
    memory.slots().unclaim(own);
  }
  constexpr std::uint64_t most_patience = 1024;
  patience_ = std::min(2 * patience_, most_patience);
}

}  // namespace tutti
