#include "transport/shm/neighbourhood.hpp"

#include <algorithm>

namespace tutti {

Neighbourhood::Neighbourhood(SharedMemory& memory, const std::vector<Member>& members,
                             int own_index, std::uint64_t last_call)
    : short_call(last_call),
      long_call(last_call),
      finished_short_call(last_call),
      memory_(memory),
      size_(static_cast<int>(members.size())),
      me_(own_index),
      own_slot_index_(members[static_cast<std::size_t>(own_index)].slot_index) {
  neighbours_.reserve(members.size());
  for (const Member& member : members) {
    Arena& arena = memory.of(member.job_rank);
    neighbours_.push_back({member.job_rank,
                           &arena.slots[static_cast<std::size_t>(member.slot_index)],
                           arena.pool.data()});
    // Many a communicator is freed after one call.
    prefetch_for_writing(&neighbours_.back().slot->departures);
  }
  own_ = (*this)[own_index];
  own_baton = &own_.slot->baton;
  peer_baton = &(*this)[size_ - 1 - own_index].slot->baton;
}

Neighbourhood::~Neighbourhood() {
  for (const Neighbour& neighbour : neighbours_) {
    if (neighbour.slot != own_.slot) {
      neighbour.slot->departures.value.fetch_add(1, std::memory_order_release);
    }
  }
  memory_.release_slot({own_slot_index_, std::max(short_call, long_call)}, neighbours_.size() - 1);
}

}  // namespace tutti
