#pragma once

#include <cstdint>
#include <optional>

#include "common/collective.hpp"
#include "common/operation.hpp"
#include "topology/layout.hpp"

namespace tutti {

/// A call, in terms that MPI makes equal on all of its ranks.
struct Problem {
  Collective collective = Collective::allreduce;
  const Layout* layout = nullptr;
  /// The vector's or one block's; the largest block's for allgatherv and reduce_scatter; 0 where
  /// ranks share no size. It may steer refusals and costs, but never a schedule: one schedule
  /// serves every size.
  std::uint64_t bytes = 0;
  Order order = Order::any;
  std::optional<Operation> operation;  ///< None for a user's op, or with nothing to reduce.
  /// It may steer a schedule, but never a refusal or a cost: one choice serves every root.
  int root = 0;
  /// Whether ranks on one host talk through shared memory. If not, they send messages as hosts do.
  bool has_shared_memory = true;

  [[nodiscard]] int rank_count() const { return layout->rank_count(); }
};

}  // namespace tutti
