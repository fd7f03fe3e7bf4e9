#include "transport/shm/shared_memory.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "common/locking.hpp"

namespace tutti {
namespace {

std::vector<Arena*> arenas_of(const std::vector<SharedMemory::Peer>& peers) {
  std::vector<Arena*> arenas(peers.size());
  std::ranges::transform(peers, arenas.begin(), [](const auto& peer) { return peer.arena.get(); });
  return arenas;
}

}  // namespace

std::size_t Region::offset() const {
  return units == 0 ? 0 : static_cast<std::size_t>(std::countr_zero(units)) * Arena::unit_bytes;
}

std::size_t Region::bytes() const {
  return units == 0
             ? 0
             : static_cast<std::size_t>(std::bit_width(units)) * Arena::unit_bytes - offset();
}

SharedMemory::SharedMemory(std::vector<Peer> peers, int own_rank, bool is_threaded,
                           bool can_read_peers)
    : own_rank_(own_rank),
      is_threaded_(is_threaded),
      can_read_peers_(can_read_peers),
      peers_(std::move(peers)),
      crates_(arenas_of(peers_), own_rank, is_threaded) {}

SharedMemory::Claim SharedMemory::claim_slot() {
  const auto lock = lock_if(is_threaded_, mutex_);
  const auto is_free = [&](std::size_t slot) {
    // Pairs with the release of each peer's departure: its last reads are over.
    return !slots_[slot].is_claimed &&
           own().slots[slot].departures.value.load(std::memory_order_acquire) ==
               slots_[slot].departures_due;
  };
  // Peers have only just left this one, so its counter is fetched for the next time.
  __builtin_prefetch(&own().slots[last_released_].departures);
  std::size_t slot = 0;
  while (slot < slots_.size() && (slot == last_released_ || !is_free(slot))) {
    ++slot;
  }
  if (slot == slots_.size()) {
    slot = last_released_;
    if (!is_free(slot)) {
      return {};
    }
  }
  prefetch_for_writing(&own().slots[slot].baton);
  slots_[slot].is_claimed = true;
  return {static_cast<int>(slot), slots_[slot].last_call};
}

void SharedMemory::release_slot(const Claim& claim, std::size_t peer_count) {
  const auto lock = lock_if(is_threaded_, mutex_);
  last_released_ = static_cast<std::size_t>(claim.slot);
  SlotUse& use = slots_[last_released_];
  use.is_claimed = false;
  use.last_call = claim.last_call;
  use.departures_due += peer_count;
}

bool SharedMemory::acquire(Lease& lease, std::size_t bytes) {
  const auto lock = lock_if(is_threaded_, mutex_);
  if (lease.region.bytes() < bytes) {
    free_units_ |= std::exchange(lease.region, {}).units;
    const std::size_t count = divide_rounding_up(bytes, Arena::unit_bytes);
    lease.region = take_units(count);
    if (lease.region.units == 0) {
      reclaim_regions();
      lease.region = take_units(count);
    }
    if (lease.region.units == 0) {
      return false;
    }
  }
  lease.is_in_use = true;
  return true;
}

void SharedMemory::release(Lease& lease) {
  const auto lock = lock_if(is_threaded_, mutex_);
  lease.is_in_use = false;
}

Region SharedMemory::take_units(std::size_t count) {
  for (std::size_t first = 0; first + count <= Arena::unit_count; ++first) {
    const std::uint64_t units = ((std::uint64_t{1} << count) - 1) << first;
    if ((free_units_ & units) == units) {
      free_units_ &= ~units;
      return {units};
    }
  }
  return {};
}

void SharedMemory::reclaim_regions() {
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    for (std::size_t tray = 0; tray < Slot::tray_count; ++tray) {
      Lease& lease = slots_[slot].leases[tray];
      if (lease.region.units != 0 && !lease.is_in_use &&
          own().slots[slot].messages_read[tray].value.load(std::memory_order_acquire) ==
              lease.messages_posted) {
        free_units_ |= std::exchange(lease.region, {}).units;
      }
    }
  }
}

}  // namespace tutti
