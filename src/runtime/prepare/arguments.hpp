// A collective call as the program made it, in any language and under any MPI.
#pragma once

#include <cstdint>

#include "common/collective.hpp"
#include "runtime/native_mpi.hpp"

namespace tutti {

/// The sending or the receiving arguments.
struct Data {
  const void* buffer = nullptr;  ///< Null is MPI_BOTTOM.
  std::int64_t count = 0;
  Handle type = 0;
  // The arrays of the v-forms and w-forms. In a w-form, displacements are in bytes.
  const void* counts = nullptr;
  const void* displacements = nullptr;
  const void* types = nullptr;
  bool is_in_place = false;  ///< The buffer is MPI_IN_PLACE.
  // An array holds ints unless it is wide.
  bool has_wide_counts = false;
  bool has_wide_displacements = false;
  bool has_fortran_types = false;

  [[nodiscard]] std::int64_t count_at(int block) const {
    return number_at(counts, has_wide_counts, block);
  }
  [[nodiscard]] std::int64_t displacement_at(int block) const {
    return number_at(displacements, has_wide_displacements, block);
  }
  [[nodiscard]] std::intptr_t address() const { return reinterpret_cast<std::intptr_t>(buffer); }

 private:
  static std::int64_t number_at(const void* array, bool is_wide, int index) {
    return is_wide ? static_cast<const std::int64_t*>(array)[index]
                   : static_cast<const int*>(array)[index];
  }
};

/// Where a call has one count and type, both sides get them; Bcast's buffer goes to both sides too.
/// Reduce_scatter's counts are `receive.counts`.
struct Arguments {
  Collective collective = Collective::barrier;
  CallForm form = CallForm::blocking;
  int root = 0;
  Handle op = 0;
  Data send;
  Data receive;
  const void* caller = nullptr;  ///< The return address, for messages.
};

constexpr bool only_root_sends(Collective c) {
  return c == Collective::bcast || c == Collective::scatter || c == Collective::scatterv;
}

constexpr bool only_root_receives(Collective c) {
  return c == Collective::reduce || c == Collective::gather || c == Collective::gatherv;
}

/// In place, the input is just the rank's own block of the output.
constexpr bool gathers(Collective c) { return receives_from_each(c) && !sends_to_each(c); }

/// Blocks differ in size, and all ranks know all the sizes.
constexpr bool shares_uneven_sizes(Collective c) {
  return has_uneven_blocks(c) && !lacks_common_size(c);
}

}  // namespace tutti
