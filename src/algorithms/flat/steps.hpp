// The subgroup-level pieces that entries are composed from. Each is described in the file that
// holds it. Where a piece has a `count_` twin, that adds the piece's messages to a meter.
#pragma once

#include <algorithm>
#include <functional>

#include "algorithms/patterns/grouping.hpp"
#include "algorithms/patterns/meter.hpp"
#include "schedule/builder.hpp"

namespace tutti {

/// The cells that belong to a member.
using BlockOf = std::function<Slice(int member)>;

/// Gives each member the cell that has its rank's number.
inline BlockOf cells_by_rank(const Subgroup& subgroup, const Slice& cells) {
  return [&subgroup, cells](int member) { return cells.cell(subgroup.rank(member)); };
}

/// All ranks, host after host, so that a ring or chain over them enters each host once.
Subgroup everyone_by_host(const Layout& layout, int own_rank);

/// New cells that mirror `model`'s from its `start`-th on, and then those before that.
inline Slice rotated_scratch(Builder& builder, const Slice& model, int start) {
  Slice cells = builder.scratch_like(model.part(start, model.count - start));
  cells.count += builder.scratch_like(model.part(0, start)).count;
  return cells;
}

/// Calls `send` for the members 1, 2, ... places ahead and `receive` for those as far behind,
/// `ports` of each in a round. A round starts when the last has ended, so flows do not pile up.
template <typename Send, typename Receive>
void in_pairwise_rounds(Builder& builder, const Subgroup& subgroup, int ports, Send send,
                        Receive receive) {
  for (int first = 1; first < subgroup.size(); first += ports) {
    if (first > 1) {
      builder.fence();
    }
    const int end = std::min(first + ports, subgroup.size());
    for (int distance = first; distance < end; ++distance) {
      send(subgroup.ahead(distance));
    }
    for (int distance = first; distance < end; ++distance) {
      receive(subgroup.behind(distance));
    }
    builder.next_round();
  }
}

void ring_allgather(Builder& builder, const Subgroup& subgroup, const Slice& own,
                    const BlockOf& out);

/// `out` has one cell for each member.
void bruck_allgather(Builder& builder, const Subgroup& subgroup, int radix, const Slice& own,
                     const Slice& out);
void count_bruck_allgather(Meter& meter, int radix);

/// The shape of a k-nomial tree over a subgroup.
struct TreeShape {
  int radix = 2;
  int root = 0;
  Pairs pairs = {};
};

/// `all` has one cell for each member. Away from the root it only gives the cells' lengths.
void tree_gather(Builder& builder, const Subgroup& subgroup, TreeShape shape, const Slice& own,
                 const Slice& all);
void tree_scatter(Builder& builder, const Subgroup& subgroup, TreeShape shape, const Slice& all,
                  const Slice& own);
/// For root 0, whose number of children it returns.
int count_tree(Meter& meter, int radix, bool carries_blocks, Pairs pairs = {});

/// In rank order. Member 0 has no exclusive result.
void doubling_scan(Builder& builder, const Subgroup& subgroup, const Slice& own, const Slice& out);
void doubling_exscan(Builder& builder, const Subgroup& subgroup, const Slice& own,
                     const Slice& out);

}  // namespace tutti
