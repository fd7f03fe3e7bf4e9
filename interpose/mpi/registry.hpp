#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <deque>
#include <mutex>

#include "mpi/communicator.hpp"

namespace tutti::mpi {

/// Finds Tutti's view of a communicator, and drops it when the native MPI frees the communicator.
///
/// All members must call it by the same id. A duplicate or a split takes its id from its parent's,
/// with no communication. For one that has no such parent, they agree on an id where it is made.
class Registry {
 public:
  Registry(Context& context, Job& job);

  /// The view, if it can be found without a call to the native MPI.
  [[nodiscard]] Communicator* find_quickly(MPI_Comm comm) const {
    const Entry* entry = shortcut_to(comm);
    return entry != nullptr ? entry->view.get() : nullptr;
  }

  /// Null if only the native MPI can serve it; `reason` then says why. If the communicator's making
  /// was not seen, its members agree in the first call that `may_wait` for all of them.
  Communicator* find(MPI_Comm comm, bool may_wait, std::string_view& reason);

  /// As `communicator_made`.
  void enter(MPI_Comm parent, MPI_Comm made);

 private:
  struct Entry {
    std::atomic<MPI_Comm> comm{MPI_COMM_NULL};
    std::unique_ptr<Communicator> view;
    Communicator::Legacy legacy;
    Lineage lineage;
    std::shared_ptr<const Reach> reach;
    std::string_view reason;
    std::uint64_t children = 0;
    std::uint64_t lookups_before_shortcut = 0;

    Lineage next_child() { return (view ? view->team().lineage() : lineage).child(++children); }
  };
  static constexpr int shortcut_bits = 8;

  static std::size_t shortcut_index(MPI_Comm comm) {
    // A handle is a pointer in one family and an int in the other.
    const auto bits = (std::uintptr_t)comm;
    return static_cast<std::uint32_t>(bits * 0x9e3779b1U) >> (32 - shortcut_bits);
  }
  [[nodiscard]] Entry* shortcut_to(MPI_Comm comm) const {
    Entry* entry = shortcuts_[shortcut_index(comm)].load(std::memory_order_acquire);
    // An entry is never destroyed, and names a communicator only until that is freed, which cannot
    // be during a call on it.
    return entry->comm.load(std::memory_order_acquire) == comm ? entry : nullptr;
  }
  void add_shortcut(MPI_Comm comm, Entry& entry);
  static int on_dup(MPI_Comm comm, int key, void* registry, void* parent, void* child,
                    int* is_copied) noexcept;
  static int on_free(MPI_Comm comm, int key, void* entry, void* registry) noexcept;

  Entry& new_entry(Lineage lineage);
  Entry* entry_of(MPI_Comm comm);
  Entry& attach(MPI_Comm comm, Lineage lineage);
  /// False if it is not an intracommunicator of this job's ranks.
  bool find_members(MPI_Comm comm, Entry& entry);
  void agree_on_id(MPI_Comm comm, Entry& entry);

  std::array<std::atomic<Entry*>, std::size_t{1} << shortcut_bits> shortcuts_;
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

/// As `Registry::find`, in the process's registry if there is one.
Communicator* find_view(MPI_Comm comm, bool may_wait, std::string_view& reason);
/// Has the native MPI judge a call that the view could not prepare, and counts it.
int pass_unknown(Communicator& view, Collective collective, CallForm form, PassOn pass_on);

}  // namespace tutti::mpi
