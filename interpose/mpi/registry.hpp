#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <deque>
#include <mutex>

#include "mpi/communicator.hpp"

namespace tutti::mpi {

/// Finds the `Communicator` of a handle, and drops it when the native MPI frees that.
///
/// All members must call it by the same id. A duplicate or a split takes its id from its parent's,
/// with no communication. For one that has no such parent, they agree on an id where it is made.
class Registry {
 public:
  Registry(Context& context, Job& job);

  /// Null if only the native MPI can serve it; `reason` then says why. If the communicator's making
  /// was not seen, its members agree in the first call that `may_wait` for all of them.
  Communicator* find(MPI_Comm comm, bool may_wait, std::string_view& reason) {
    const Entry* entry = indexed(comm);
    return entry != nullptr && entry->communicator ? entry->communicator.get()
                                                   : look_up(comm, may_wait, reason);
  }

  /// As `communicator_made`.
  void enter(MPI_Comm parent, MPI_Comm made);

  /// As that of `NativeMpi`.
  std::string name_of_team(std::uint64_t team);

 private:
  struct Entry {
    std::atomic<MPI_Comm> comm{MPI_COMM_NULL};
    std::shared_ptr<Communicator> communicator;  ///< Made at the first collective.
    std::uint64_t id = 0;                        ///< 0 if the members have yet to agree on one.
    std::shared_ptr<const Reach> reach;
    std::string_view reason;
    std::uint64_t children = 0;
    std::uint64_t lookups_before_index = 0;

    std::uint64_t next_child_id() { return id != 0 ? Team::child_id(id, ++children) : 0; }
  };
  static constexpr int index_bits = 8;

  static std::size_t place_in_index(MPI_Comm comm) {
    return static_cast<std::uint32_t>(to_handle(comm) * 0x9e3779b1U) >> (32 - index_bits);
  }
  /// Null unless it can be found without a call to the native MPI.
  [[nodiscard]] Entry* indexed(MPI_Comm comm) const {
    Entry* entry = index_[place_in_index(comm)].load(std::memory_order_acquire);
    // An entry is never destroyed, and names a communicator only until that is freed, which cannot
    // be during a call on it.
    return entry->comm.load(std::memory_order_acquire) == comm ? entry : nullptr;
  }
  void add_to_index(MPI_Comm comm, Entry& entry);
  static int on_dup(MPI_Comm comm, int key, void* registry, void* parent, void* child,
                    int* is_copied) noexcept;
  static int on_free(MPI_Comm comm, int key, void* entry, void* registry) noexcept;

  Communicator* look_up(MPI_Comm comm, bool may_wait, std::string_view& reason);
  Entry& new_entry(std::uint64_t id);
  Entry* entry_of(MPI_Comm comm);
  Entry& attach(MPI_Comm comm, std::uint64_t id);
  /// False if it is not an intracommunicator of this job's ranks.
  bool find_members(MPI_Comm comm, Entry& entry);
  void agree_on_id(MPI_Comm comm, Entry& entry);

  std::array<std::atomic<Entry*>, std::size_t{1} << index_bits> index_;
  Context& context_;
  Job& job_;
  int key_ = MPI_KEYVAL_INVALID;
  std::atomic<std::uint64_t> ids_given_ = 0;
  Entry nothing_;
  Entry self_;
  /// The native MPI may hold a lock of its own in a callback, so it is never called under this one.
  std::mutex mutex_;
  std::deque<Entry> entries_;
  std::vector<Entry*> spare_entries_;
};

}  // namespace tutti::mpi
