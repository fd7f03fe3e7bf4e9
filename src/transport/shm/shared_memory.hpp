#pragma once

#include <sys/types.h>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "transport/shm/arena.hpp"
#include "transport/shm/crates.hpp"
#include "transport/transport.hpp"

namespace tutti {

/// Some adjacent units of the pool.
struct Region {
  std::uint64_t units = 0;  ///< One bit each.

  [[nodiscard]] std::size_t offset() const;
  [[nodiscard]] std::size_t bytes() const;
};

/// What a tray keeps between segments: its region, which peers may still be reading.
struct Lease {
  Region region;
  std::uint64_t messages_posted = 0;
  bool is_in_use = false;
};

/// The process's arena, its mappings of its neighbours' arenas, and who has which part of its own.
class SharedMemory {
 public:
  struct Peer {
    std::shared_ptr<Arena> arena;  ///< Null for a rank on another host.
    pid_t process = 0;
  };

  /// `peers` is by job rank, and includes this one.
  SharedMemory(std::vector<Peer> peers, int own_rank, bool is_threaded, bool can_read_peers);

  /// Collective over the job; `neighbours` are the other ranks on this host. If any rank fails,
  /// all get null, and `failure` says why. The memory has no name, so it ends with its processes.
  static std::unique_ptr<SharedMemory> connect(Bootstrap& job, const std::vector<int>& neighbours,
                                               std::uint64_t job_key, bool is_threaded,
                                               std::string& failure);

  [[nodiscard]] Arena& own() const { return of(own_rank_); }
  [[nodiscard]] Arena& of(int job_rank) const { return *peer(job_rank).arena; }

  [[nodiscard]] CrateStock& crates() { return crates_; }

  /// Whether all ranks of the job may call `read_from`.
  [[nodiscard]] bool can_read_peers() const { return can_read_peers_; }
  /// Copies from a neighbour's private memory.
  void read_from(int job_rank, const void* address, void* into, std::size_t bytes) const;

  struct Claim {
    int slot = -1;  ///< None was free.
    std::uint64_t last_call = 0;
  };
  Claim claim_slot();
  /// The slot is free again once `peer_count` peers have counted themselves out of it.
  void release_slot(const Claim& claim, std::size_t peer_count);

  [[nodiscard]] Lease& lease(int slot, std::size_t tray) {
    return slots_[static_cast<std::size_t>(slot)].leases[tray];
  }
  /// Marks the lease as in use and gives it a region of `bytes` bytes, if there is room.
  bool acquire(Lease& lease, std::size_t bytes);
  /// From now on the region may be taken away, once all of its messages have been read.
  void release(Lease& lease);

 private:
  struct SlotUse {
    bool is_claimed = false;
    std::uint64_t last_call = 0;
    std::uint64_t departures_due = 0;
    std::array<Lease, Slot::tray_count> leases;
  };

  [[nodiscard]] const Peer& peer(int job_rank) const {
    return peers_[static_cast<std::size_t>(job_rank)];
  }
  Region take_units(std::size_t count);
  void reclaim_regions();

  int own_rank_;
  bool is_threaded_;
  bool can_read_peers_;
  std::vector<Peer> peers_;
  CrateStock crates_;
  std::mutex mutex_;
  std::uint64_t free_units_ = ~std::uint64_t{0};
  std::size_t last_released_ = Arena::slot_count - 1;
  std::array<SlotUse, Arena::slot_count> slots_;
};

}  // namespace tutti
