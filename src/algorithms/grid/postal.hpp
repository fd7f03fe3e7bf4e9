// The postal plan's collectives on any subgroup. `plan` is for the subgroup's size, which is 2 or
// more.
#pragma once

#include "algorithms/catalogue.hpp"
#include "algorithms/grid/postal_plan.hpp"

namespace tutti {

/// No member's later sends start before all members' earlier steps have finished.
void postal_barrier(Builder& builder, const Subgroup& subgroup, const PostalPlan& plan);

/// `all` gets each member's `own`, in the subgroup's order. Both are adjacent cells of full length.
void postal_allgather(Builder& builder, const Subgroup& subgroup, const PostalPlan& plan,
                      const Slice& own, const Slice& all);

/// Combines on the way if `order` is `any`; otherwise gathers, and adds in the reproducible order.
void postal_allreduce(Builder& builder, const Subgroup& subgroup, const PostalPlan& plan,
                      Order order, const Slice& own, const Slice& result);

}  // namespace tutti
