#pragma once

#include <mpi.h>

#include <type_traits>

#include "runtime/native_mpi.hpp"

namespace tutti::mpi {

/// One of MPI's handles is an int or a pointer, as the ABI has it.
template <typename Native>
Handle to_handle(Native native) {
  if constexpr (std::is_pointer_v<Native>) {
    return reinterpret_cast<Handle>(native);
  } else {
    return static_cast<unsigned>(native);
  }
}

template <typename Native>
Native from_handle(Handle handle) {
  if constexpr (std::is_pointer_v<Native>) {
    return reinterpret_cast<Native>(handle);
  } else {
    return static_cast<Native>(handle);
  }
}

class NativeHandles final : public Handles {
 public:
  const Datatype* find_type(Handle type) override;
  std::uint64_t type_generation() override;
  Handle type_at(const void* types, int index, bool is_fortran) override;
  std::optional<Reduction> find_reduction(Handle op, Handle type, const TypeMap& map) override;
  bool is_commutative(Handle op) override;
  std::string_view known_fault(const Call& call, Handle type) override;
  bool fails_on_mixed_types(Collective collective) override;
};

}  // namespace tutti::mpi
