// One collective call of any kind, with its result checked against values worked out locally.
#pragma once

#include "buffer.hpp"
#include "common/collective.hpp"
#include "harness.hpp"

namespace suite {

using tutti::all_collectives;
using tutti::Collective;

struct Call {
  Collective collective;
  /// Items in the vector or in a block. A v-form's blocks vary from none to twice as many.
  int count = 1;
  /// Picks the values, the root, and the lengths and places of a v-form's blocks.
  std::uint64_t seed = 0;
  MPI_Comm comm = MPI_COMM_WORLD;
  const Item* item = &int_sum();
  /// With junk in the arguments that MPI must then ignore.
  bool in_place = false;
  /// Each rank describes each buffer in a `Form` of its own. Reductions ignore this.
  bool mixes_forms = false;
  /// A rank that neither sends nor receives anything in a v-form, as far as the others allow.
  int idle_rank = -1;

  [[nodiscard]] int root() const {
    return static_cast<int>(seed % static_cast<unsigned>(size_of(comm)));
  }
};

/// Fails unless the output is right, and the input and every other byte are unchanged.
void perform(const Call& call);

/// Performs all 16 collectives, each with a seed of its own.
void perform_each(int count, std::uint64_t seed, MPI_Comm comm = MPI_COMM_WORLD);

}  // namespace suite
