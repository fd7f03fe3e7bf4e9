#include "transport/shm/pool.hpp"

#include <algorithm>
#include <bit>

namespace tutti {

bool Pool::admits_after_reclaiming(CallNumber call, std::size_t bytes, std::size_t budget) {
  reclaim();
  std::size_t unread = 0;
  for (const Lease& lease : leases_) {
    if (lease.call.team == call.team && lease.call.sequence <= call.sequence) {
      unread += lease.units * unit_bytes;
    }
  }
  return unread == 0 || unread + bytes <= budget;
}

std::byte* Pool::allocate(CallNumber call, std::size_t bytes, std::size_t readers) {
  if (leases_.size() >= leases_at_next_reclaim_) {
    reclaim();
  }
  Lease lease{call, 0, bytes_for(bytes) / unit_bytes};
  if (lease.first_unit = find_room(lease.units); lease.first_unit == unit_count) {
    reclaim();
    if (lease.first_unit = find_room(lease.units); lease.first_unit == unit_count) {
      return nullptr;
    }
  }
  flip(lease);
  leases_.push_back(lease);
  leased_bytes_ += lease.units * unit_bytes;
  std::byte* buffer = base_ + lease.first_unit * unit_bytes + cache_line_bytes;
  readers_of(buffer).store(readers, std::memory_order_relaxed);
  return buffer;
}

void Pool::reclaim() {
  std::erase_if(leases_, [this](const Lease& lease) {
    const std::byte* buffer = base_ + lease.first_unit * unit_bytes + cache_line_bytes;
    // Pairs with each reader's release: its reads are over.
    if (readers_of(buffer).load(std::memory_order_acquire) != 0) {
      return false;
    }
    flip(lease);
    leased_bytes_ -= lease.units * unit_bytes;
    return true;
  });
  // In batches, whose cache misses overlap, yet soon enough to reuse lines that are still cached.
  leases_at_next_reclaim_ = leases_.size() + leases_.size() / 2 + 32;
}

std::size_t Pool::next_unit(std::size_t unit, bool is_leased) const {
  for (; unit < unit_count; unit = (unit / 64 + 1) * 64) {
    const std::uint64_t word = leased_units_[unit / 64];
    if (const std::uint64_t wanted = (is_leased ? word : ~word) >> unit % 64; wanted != 0) {
      return unit + static_cast<std::size_t>(std::countr_zero(wanted));
    }
  }
  return unit_count;
}

std::size_t Pool::find_room(std::size_t units) const {
  for (std::size_t first = next_unit(0, false); first < unit_count;) {
    const std::size_t end = units == 1 ? first + 1 : next_unit(first, true);
    if (end - first >= units) {
      return first;
    }
    first = next_unit(end, false);
  }
  return unit_count;
}

void Pool::flip(const Lease& lease) {
  const std::size_t end = lease.first_unit + lease.units;
  for (std::size_t unit = lease.first_unit, count = 0; unit < end; unit += count) {
    count = std::min(end - unit, 64 - unit % 64);
    leased_units_[unit / 64] ^= ~std::uint64_t{0} >> (64 - count) << unit % 64;
  }
}

}  // namespace tutti
