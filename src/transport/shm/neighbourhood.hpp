#pragma once

#include <cstdint>
#include <vector>

#include "transport/shm/shared_memory.hpp"
#include "transport/shm/store_gauge.hpp"

namespace tutti {

/// The ranks of one communicator on this host, and the slots in which they meet. One thread uses
/// it at a time, as MPI demands of a communicator's collectives.
class Neighbourhood {
 public:
  struct Member {
    int job_rank = 0;
    int slot_index = 0;
  };
  struct Neighbour {
    int job_rank = 0;
    Slot* slot = nullptr;
    std::byte* pool = nullptr;
  };

  /// `last_call` is the highest that any member's slot has seen.
  Neighbourhood(SharedMemory& memory, const std::vector<Member>& members, int own_index,
                std::uint64_t last_call);
  Neighbourhood(const Neighbourhood&) = delete;
  Neighbourhood& operator=(const Neighbourhood&) = delete;
  /// Leaves without waiting for anyone.
  ~Neighbourhood();

  [[nodiscard]] SharedMemory& memory() const { return memory_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int me() const { return me_; }
  [[nodiscard]] int own_slot_index() const { return own_slot_index_; }
  [[nodiscard]] const Neighbour& own() const { return own_; }
  [[nodiscard]] const Neighbour& operator[](int index) const {
    return neighbours_[static_cast<std::size_t>(index)];
  }

  /// The numbers of the latest call of each kind. All members count alike.
  std::uint64_t short_call;
  std::uint64_t long_call;
  /// All members are known to have finished the short calls up to this one.
  std::uint64_t finished_short_call;
  /// If there are two members: where each writes next.
  Baton* own_baton = nullptr;
  Baton* peer_baton = nullptr;
  StoreGauge one_way_stores;

 private:
  SharedMemory& memory_;
  std::vector<Neighbour> neighbours_;
  Neighbour own_;
  int size_;
  int me_;
  int own_slot_index_;
};

}  // namespace tutti
