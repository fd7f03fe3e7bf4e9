// One-round exchanges among ranks that share memory: the parts of the algorithms within a host,
// and of the local levels of a hierarchy.
#pragma once

#include <functional>

#include "algorithms/patterns/grouping.hpp"

namespace tutti {

/// The cells that belong to a member of a subgroup.
using SliceOf = std::function<Slice(int member)>;

/// out = the reduction of `own` and one message sent by each other member. It has room for
/// as many parts as the members make.
void reduce_arrivals(Builder& builder, const Subgroup& subgroup, const Grouping& grouping,
                     const Slice& own, const Slice& out);

/// Every member publishes `own` and reduces all of them into `out`.
void reduce_everywhere(Builder& builder, const Subgroup& subgroup, const Grouping& grouping,
                       const Slice& own, const Slice& out);

/// Member `root` gets the reduction of all members' `own` in `out`.
void fan_in(Builder& builder, const Subgroup& subgroup, const Grouping& grouping, int root,
            const Slice& own, const Slice& out);

/// Member `root` publishes its `cells`, and the others receive them in theirs.
void fan_out(Builder& builder, const Subgroup& subgroup, int root, const Slice& cells);

/// Each member gets, in `out`, the reduction of everyone's `part_for` it.
void scatter_and_reduce(Builder& builder, const Subgroup& subgroup, const Grouping& grouping,
                        const SliceOf& part_for, const Slice& out);

/// Each member's `own` ends up in everyone's `place_of` it.
void share_with_all(Builder& builder, const Subgroup& subgroup, const Slice& own,
                    const SliceOf& place_of);

}  // namespace tutti
