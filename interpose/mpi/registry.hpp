#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <bit>
#include <mutex>
#include <unordered_map>

#include "mpi/communicator.hpp"

namespace tutti::mpi {

/// Finds Tutti's view of a communicator, and drops it when the host frees the communicator.
class Registry {
 public:
  explicit Registry(Job& job);

  /// The view, if it can be found without a call to the host.
  [[nodiscard]] Communicator* find_quickly(MPI_Comm comm) const {
    const Shortcut& shortcut = shortcuts_[shortcut_index(comm)];
    // A shortcut stays until its communicator is freed, which cannot be during a call on it.
    return shortcut.comm.load(std::memory_order_acquire) == comm ? shortcut.view : nullptr;
  }

  /// Collective, the first time. Null if only the host can serve it; `reason` then says why.
  Communicator* find(MPI_Comm comm, Collective collective, std::string_view& reason);

  /// The sum of one counter over all views, past and present.
  std::uint64_t total(CallCounter Communicator::*counter);

 private:
  struct Entry {
    std::unique_ptr<Communicator> view;
    std::string_view reason;
    std::uint64_t lookups = 0;
  };
  struct Shortcut {
    std::atomic<MPI_Comm> comm{MPI_COMM_NULL};
    Communicator* view = nullptr;
  };
  static constexpr int shortcut_bits = 8;
  /// A program's delete callback may use a communicator inside MPI_Comm_free, and hosts never
  /// delete an attribute that is set that late. A shortcut would then pass to the handle's next
  /// owner, so only a communicator that has outlived any such clean-up gets one.
  static constexpr std::uint64_t lookups_before_shortcut = 100;

  static std::size_t shortcut_index(MPI_Comm comm) {
    // A handle is a pointer in one family and an int in the other.
    const auto bits = (std::uintptr_t)comm;
    return static_cast<std::uint32_t>(bits * 0x9e3779b1U) >> (32 - shortcut_bits);
  }
  static int on_free(MPI_Comm comm, int key, void* entry, void* registry) noexcept;
  Entry& enter(MPI_Comm comm, Collective collective);
  void add_shortcut(MPI_Comm comm, Communicator& view);
  void drop(MPI_Comm comm);

  std::array<Shortcut, std::size_t{1} << shortcut_bits> shortcuts_;
  Job& job_;
  Memberships memberships_;
  int key_ = MPI_KEYVAL_INVALID;
  std::mutex mutex_;
  std::unordered_map<MPI_Comm, Entry> entries_;
  Entry* self_ = nullptr;
  std::uint64_t served_by_freed_ = 0;
  std::uint64_t passed_by_freed_ = 0;
};

}  // namespace tutti::mpi
