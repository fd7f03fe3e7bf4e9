// One collective call of any kind, with its result checked against values worked out locally.
#pragma once

#include <array>
#include <memory>

#include "buffer.hpp"
#include "common/collective.hpp"
#include "harness.hpp"

namespace suite {

using tutti::all_collectives;
using tutti::CallForm;
using tutti::Collective;

inline constexpr std::array collectives_with_edges = {
    Collective::alltoallw,         Collective::neighbor_allgather, Collective::neighbor_allgatherv,
    Collective::neighbor_alltoall, Collective::neighbor_alltoallv, Collective::neighbor_alltoallw};

/// Gives the ranks of `comm`, in their order, one of several topologies with twin and missing
/// neighbours. Any number picks one.
MPI_Comm with_topology(MPI_Comm comm, std::uint64_t kind);

inline int class_of(int code) {
  int error_class = MPI_SUCCESS;
  MPI_Error_class(code, &error_class);
  return error_class;
}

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
  CallForm form = CallForm::blocking;

  [[nodiscard]] int root() const {
    return static_cast<int>(seed % static_cast<unsigned>(size_of(comm)));
  }
};

/// Fails unless the output is right, and the input and every other byte are unchanged.
void perform(const Call& call);

class Performance;

/// A call that has been started or, if it is persistent, made ready to.
class Pending {
 public:
  explicit Pending(const Call& call);
  Pending(Pending&& other) noexcept;
  /// Frees a persistent call.
  ~Pending();

  /// Writes new inputs for the next start of a persistent call.
  void refill();
  /// Both of those.
  void start();
  /// Makes a call that is not persistent once more, with the same arguments and new inputs.
  void repeat();
  /// Once it is complete.
  void check();
  /// Waits, and checks.
  void finish();

  MPI_Request request = MPI_REQUEST_NULL;

 private:
  void invoke();

  std::unique_ptr<Performance> performance_;
};

/// Performs all 16 collectives, each with a seed of its own.
void perform_each(int count, std::uint64_t seed, MPI_Comm comm = MPI_COMM_WORLD);

}  // namespace suite
