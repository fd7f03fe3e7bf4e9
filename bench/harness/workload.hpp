// Any collective at any size, through MPI_ or PMPI_, with inputs whose results can be checked.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "common/collective.hpp"
#include "harness/buffer.hpp"
#include "harness/values.hpp"

namespace tutti::bench {

/// MPI_X, which Tutti gets if it is loaded, or PMPI_X, which is always the host's.
enum class Side : std::uint8_t { tutti, host };

/// Whether a barrier comes between timed calls.
enum class Timing : std::uint8_t { by_collective, one_by_one, back_to_back };

struct Case {
  Collective collective = Collective::allreduce;
  /// The vector's or one block's, rounded down to whole elements. The v-forms get equal blocks.
  std::uint64_t bytes = 0;
  Element element = Element::float64;  ///< One that `Values` has.
  Op op = Op::sum;
  /// At most 63. With 0, few enough for every sum to be exact and to fit the element.
  int value_bits = 0;
  /// Rewrites the input before each call, as programs do. An untouched one stays in its readers'
  /// caches, which flatters some methods.
  bool is_fresh = true;
  bool is_in_place = false;
  int root = 0;
  bool rotates_root = false;
  /// As in OSU's benchmarks, a reduce-scatter's `bytes` are those of all its blocks together.
  bool shares_bytes = false;
  CallForm form = CallForm::blocking;
  /// A gap as long as an element follows each. Not for reductions.
  bool is_strided = false;
  Timing timing = Timing::by_collective;
};

class Workload {
 public:
  /// Collective if it is for neighbours, who lie on a ring; else it makes no MPI traffic. Throws an
  /// InputError, on all ranks, if a count would not fit an int.
  Workload(const Case& shape, MPI_Comm comm);

  [[nodiscard]] const Case& shape() const { return shape_; }
  [[nodiscard]] MPI_Comm comm() const { return comm_; }
  /// Of the larger buffer, on the rank that needs the most.
  static std::uint64_t memory_bytes(const Case& shape, int ranks);

  /// Turns to the next root, if they rotate. All ranks must make the same calls of this and the
  /// next two functions.
  void rotate_root();
  /// Writes new inputs.
  void refresh();
  void call(Side side) const {
    start(side);
    wait();
  }
  /// The parts of `call`. A blocking one is over when it has started.
  void start(Side side) const;
  void test() const;
  void wait() const;

  /// Overwrites the results, so that stale ones cannot pass for right. Call it before `refresh`.
  void spoil() const { output_.spoil(); }
  /// Whether this rank holds the result of a call on the inputs of the last `refresh`.
  [[nodiscard]] bool is_right() const;

 private:
  /// Of a call that is not blocking.
  struct Requests;
  /// Of a call that `has_edges`.
  struct Edges;

  template <typename... Parameters>
  void make(Side side, int (*blocking)(Parameters...),
            std::type_identity_t<Parameters>... values) const;
  [[nodiscard]] bool is_in_place_here() const;
  [[nodiscard]] std::size_t extent() const { return values_.element_bytes() * values_.step(); }
  [[nodiscard]] std::byte* output_block(int rank) const;

  Case shape_;
  MPI_Comm comm_;
  std::shared_ptr<MPI_Datatype> strided_type_;
  MPI_Datatype type_;
  MPI_Op op_;
  int rank_;
  int ranks_;
  int root_;
  Values values_;
  std::vector<int> counts_;
  std::vector<int> displacements_;  ///< And, last, the sum of the counts.
  Buffer input_;
  Buffer output_;
  std::shared_ptr<Edges> edges_;
  std::shared_ptr<Requests> requests_;
};

/// MPI_CHAR is for text, so reductions of int8 get MPI_SIGNED_CHAR.
MPI_Datatype mpi_type_of(Element element, bool is_reduced);

/// Throws an InputError unless the elements of so many blocks can be counted in an int.
int mpi_count_of(std::uint64_t bytes, std::size_t element_bytes, int blocks);

int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);

}  // namespace tutti::bench
