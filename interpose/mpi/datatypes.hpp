#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "runtime/native_mpi.hpp"

namespace tutti::mpi {

struct KnownType : Datatype {
  int combiner = MPI_COMBINER_NAMED;
};

/// Predefined types are never freed, so a table that only grows finds them without a lock.
class PredefinedTypes {
 public:
  using Entry = std::pair<const MPI_Datatype, KnownType>;

  [[nodiscard]] const KnownType* find(MPI_Datatype type) const {
    for (std::size_t probe = 0; probe < longest_search; ++probe) {
      // Pairs with the exchange in `add`.
      const Entry* entry = slots_[slot_of(type, probe)].load(std::memory_order_acquire);
      if (entry == nullptr || entry->first == type) {
        return entry == nullptr ? nullptr : &entry->second;
      }
    }
    return nullptr;
  }

  /// An entry that finds no room is still found among the known types.
  void add(const Entry& entry) {
    for (std::size_t probe = 0; probe < longest_search; ++probe) {
      const Entry* vacant = nullptr;
      if (slots_[slot_of(entry.first, probe)].compare_exchange_strong(vacant, &entry)) {
        return;
      }
    }
  }

 private:
  static constexpr std::size_t longest_search = 8;

  static std::uint8_t slot_of(MPI_Datatype type, std::size_t probe) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return static_cast<std::uint8_t>((std::hash<MPI_Datatype>{}(type)*golden_ratio >> 56) + probe);
  }

  std::array<std::atomic<const Entry*>, 256> slots_{};
};

inline constinit PredefinedTypes predefined_types;

/// Once, after the host's Init, and once within its Finalize.
void start_datatypes();
void stop_datatypes();

/// A communicator of one rank whose errors return, on which the native MPI can be asked about
/// arguments without the program's handlers hearing.
MPI_Comm quiet_self();

/// Null if the host would reject the handle: a null or an uncommitted type. It raises no MPI error.
/// The result lives as long as the type does, which another thread may free during a call that uses
/// it: keep a copy of the map. Any thread may call.
const KnownType* find_datatype(MPI_Datatype type);

/// Whether it is a predefined type that has been found before. It takes no lock.
inline bool is_known_predefined(MPI_Datatype type) {
  return predefined_types.find(type) != nullptr;
}
/// Whether `find_datatype` would accept it, but have to look into it first.
bool is_new_and_valid(MPI_Datatype type);

/// Rises whenever a derived type that `find_datatype` has seen is freed: while it stays the same,
/// so does the meaning of their handles.
std::uint64_t datatype_generation();

}  // namespace tutti::mpi
