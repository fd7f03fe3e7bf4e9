#pragma once

#include "runtime/prepare/arguments.hpp"
#include "runtime/prepare/decision.hpp"

namespace tutti {

class Planner;
class Race;

/// What two calls must share for one preparation to serve both. They may differ in their buffers,
/// and in the contents of their arrays.
struct Signature {
  std::int64_t send_count = 0;
  /// Where all ranks know all the counts, the largest.
  std::int64_t receive_count = 0;
  Handle send_type = 0;
  Handle receive_type = 0;
  Handle op = 0;
  int root = 0;
  /// The collective, its form, and which of its buffers are special.
  std::uint32_t traits = 0;

  Signature(const Arguments& arguments, int rank_count)
      : send_count(arguments.send.count),
        receive_count(shares_uneven_sizes(arguments.collective)
                          ? largest_count(arguments.receive, rank_count)
                          : arguments.receive.count),
        send_type(arguments.send.type),
        receive_type(arguments.receive.type),
        op(arguments.op),
        root(arguments.root),
        traits(static_cast<std::uint32_t>(index_of(arguments.collective, arguments.form)) << 5 |
               std::uint32_t{arguments.send.is_in_place} << 4 |
               std::uint32_t{arguments.receive.is_in_place} << 3 |
               std::uint32_t{arguments.send.buffer == arguments.receive.buffer} << 2 |
               std::uint32_t{arguments.send.buffer == nullptr} << 1 |
               std::uint32_t{arguments.receive.buffer == nullptr}) {}

  [[nodiscard]] std::size_t hash() const {
    const auto numbers = static_cast<std::uint64_t>(send_count + 8 * receive_count + 64L * root);
    return (numbers + (std::uint64_t{traits} << 20) + send_type + 2 * op) * 0x9e3779b97f4a7c15 >>
           40;
  }
  friend bool operator==(const Signature&, const Signature&) = default;

 private:
  /// -1 if there is no array.
  static std::int64_t largest_count(const Data& data, int rank_count) {
    std::int64_t largest = -1;
    for (int rank = 0; data.counts != nullptr && rank < rank_count; ++rank) {
      largest = std::max(largest, data.count_at(rank));
    }
    return largest;
  }
};

/// All that can be worked out once for the calls of one signature. It never changes once its team
/// has completed it, so a call in flight shares it.
struct Prepared {
  explicit Prepared(const Signature& its_signature) : signature(its_signature) {}
  Prepared(const Prepared&) = delete;
  Prepared& operator=(const Prepared&) = delete;

  Signature signature;

  // The team sets these.
  std::uint64_t epoch = 0;  ///< The team's. In a later one, the call is prepared afresh.
  Route route;
  std::shared_ptr<Planner> planner;  ///< Which keeps the route's decision alive.
  std::shared_ptr<Race> race;        ///< Null if it is never raced.
  /// Before Tutti runs the call, the native MPI makes it too, only to be timed.
  bool times_native_too = false;

  /// It uses no derived type and no op of the program's, whose handles can be freed and used again.
  bool has_lasting_handles = true;
  bool reads_receive_buffer = false;
  bool has_input = false;
  bool may_be_aliased = false;  ///< Its input and output could be one buffer, which MPI forbids.
  bool is_overlaid = false;     ///< The output is the very memory of the input, cell for cell.
  bool has_commutative_op = false;
  std::uint64_t digest = 0;  ///< A hash of all that its ranks must agree on, but for uneven sizes.
  /// Its buffers' addresses count from those that the program gives.
  Call call;
  CallKind kind;
  Demand demand;
  std::uint64_t type_generation = 0;
  TypeMap input_map;
  TypeMap output_map;
  std::unique_ptr<UserOp> user_op;

  [[nodiscard]] bool are_handles_unchanged(Handles& handles) const;
};

/// The rank that prepares a call.
struct Preparer {
  Handles& handles;
  int rank;
  int rank_count;
  bool is_reproducible;  ///< TUTTI_REPRODUCIBLE is set.
};

/// Leaves the team's part open. Null if an argument is invalid, or is one that only the native MPI
/// understands.
std::shared_ptr<Prepared> prepare(const Arguments& arguments, const Preparer& preparer);

/// The same for an Allreduce in place of Tutti's own.
std::shared_ptr<Prepared> prepare_own_allreduce(std::size_t count, Operation operation,
                                                CallForm form);

}  // namespace tutti
