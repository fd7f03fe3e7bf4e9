// Hands out a rank's pool to its messages. Each buffer follows a cache line in which its readers
// count themselves off, so buffers come back in any order.
#pragma once

#include <vector>

#include "transport/shm/arena.hpp"

namespace tutti {

/// Which call of which team. The members of a team count its calls alike.
struct CallNumber {
  std::uint64_t team = 0;
  std::uint64_t sequence = 0;
};

class Pool {
 public:
  static constexpr std::size_t unit_bytes = 512;
  /// What one team may have unread. The rest is for fragmentation and other teams.
  static constexpr std::size_t largest_budget = sizeof(Arena::pool) / 4 * 3;

  explicit Pool(Arena& arena) : base_(arena.pool.data()) {}

  static std::size_t bytes_for(std::size_t message_bytes) {
    return round_up(message_bytes + cache_line_bytes, unit_bytes);
  }
  static std::atomic<std::uint64_t>& readers_of(const std::byte* buffer) {
    return *reinterpret_cast<std::atomic<std::uint64_t>*>(const_cast<std::byte*>(buffer) -
                                                          cache_line_bytes);
  }

  /// Whether a call should go on to post `bytes` more, or wait for its readers. Only its own
  /// team's earlier messages can hold it back: nobody is bound to read the others first.
  bool admits(CallNumber call, std::size_t bytes, std::size_t budget) {
    return leased_bytes_ + bytes <= budget || admits_after_reclaiming(call, bytes, budget);
  }

  /// Null if there is no room.
  std::byte* allocate(CallNumber call, std::size_t bytes, std::size_t readers);

 private:
  static constexpr std::size_t unit_count = sizeof(Arena::pool) / unit_bytes;

  struct Lease {
    CallNumber call;
    std::size_t first_unit;
    std::size_t units;
  };

  bool admits_after_reclaiming(CallNumber call, std::size_t bytes, std::size_t budget);
  void reclaim();
  /// The first unit from `unit` on that is leased, or free; `unit_count` if there is none.
  [[nodiscard]] std::size_t next_unit(std::size_t unit, bool is_leased) const;
  [[nodiscard]] std::size_t find_room(std::size_t units) const;
  void flip(const Lease& lease);

  std::byte* base_;
  std::array<std::uint64_t, unit_count / 64> leased_units_{};
  std::vector<Lease> leases_;
  std::size_t leased_bytes_ = 0;
  std::size_t leases_at_next_reclaim_ = 0;
};

}  // namespace tutti
