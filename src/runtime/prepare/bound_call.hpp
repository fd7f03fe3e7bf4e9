#pragma once

#include <vector>

#include "runtime/prepare/prepared.hpp"
#include "schedule/pairings.hpp"

namespace tutti {

/// One call of the program: a prepared call, with this time's buffers and arrays. It needs none of
/// the program's arrays and types afterwards. Its owner binds it again and again.
class BoundCall {
 public:
  BoundCall() = default;
  BoundCall(const BoundCall&) = delete;
  BoundCall& operator=(const BoundCall&) = delete;

  /// Enough for a call with no arrays.
  [[gnu::always_inline]] void bind(const std::shared_ptr<const Prepared>& its_prepared,
                                   std::intptr_t send, std::intptr_t receive) {
    if (prepared != its_prepared) {
      take(its_prepared);
    }
    const Prepared& same = *prepared;
    call.input.base = same.call.input.base + (same.reads_receive_buffer ? receive : send);
    call.output.base = same.call.output.base + receive;
  }
  /// After `bind`, for a v-form. False if the arrays are invalid.
  bool bind_blocks(const Arguments& arguments, int rank, int rank_count);
  /// The same for a call that `has_edges`.
  bool bind_edges(const Arguments& arguments, const std::vector<Pairing>& pairings, int rank,
                  Handles& handles);

  [[nodiscard]] const Decision& decision() const { return *prepared->route.decision; }
  /// Whether the rank's own input and output are one buffer, which the native MPI may refuse.
  [[gnu::always_inline]] [[nodiscard]] bool is_aliased(Collective collective, int rank) const {
    if (!prepared->may_be_aliased) {
      return false;
    }
    const std::byte* own_input = call.input.address(only_root_sends(collective) ? rank : 0);
    const std::byte* own_output = call.output.address(gathers(collective) ? rank : 0);
    const bool compares_blocks = only_root_sends(collective) || gathers(collective);
    return (compares_blocks ? own_input == own_output : call.input.base == call.output.base) &&
           call.input.size(sends_to_each(collective) ? rank : 0) != 0;
  }
  /// Whether no rank can finish it before all have begun it, under any MPI. All ranks give the same
  /// answer.
  [[nodiscard]] bool makes_all_meet(int rank_count) const;

  std::shared_ptr<const Prepared> prepared;
  std::uint64_t digest = 0;  ///< A hash of all that its ranks must agree on.
  const void* caller = nullptr;
  Call call;

 private:
  struct Blocks {
    std::vector<std::int64_t> offsets;
    std::vector<std::size_t> sizes;

    bool read(const Data& data, const TypeMap& map, int rank_count, UserBuffer& buffer);
  };

  void take(const std::shared_ptr<const Prepared>& its_prepared);
  /// Of a call that `shares_uneven_sizes`.
  [[nodiscard]] const UserBuffer& shared_blocks() const {
    return call.collective == Collective::allgatherv ? call.output : call.input;
  }

  Blocks input_blocks_;
  Blocks output_blocks_;
  std::vector<Edge> edges_;
  std::vector<TypeMap> edge_maps_;
};

}  // namespace tutti
