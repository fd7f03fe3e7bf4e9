// K-nomial tree: in each round, k subtrees join or part. Broadcast and reduce move the whole vector
// along each edge, gather and scatter the subtree's blocks. `ring-tree` is reduce, then broadcast.
//
// Cost:   log_k p (ts + (k - 1) m tw) for a vector; log_k p ts + (p - 1) m tw for blocks.
// Wins:   on short data.
// Serves: everything; the reproducible order with a radix that is a power of two, or is p.
#include <bit>

#include "algorithms/general/entries.hpp"
#include "algorithms/general/knomial.hpp"

namespace tutti {
namespace {

/// Calls `from_parent`, then `to_child` with each subtree below this member, the largest first.
template <typename FromParent, typename ToChild>
void descend(Builder& builder, const Knomial& tree, int me, FromParent from_parent,
             ToChild to_child) {
  const int own_height = tree.height_of(me);
  builder.next_round(tree.height() - own_height);
  if (own_height < tree.height()) {
    from_parent(tree.parent(me));
  }
  for (int height = own_height - 1; height >= 0; --height) {
    for (const Span branch : tree.branches(height, me)) {
      if (tree.top(branch) != me) {
        to_child(branch);
      }
    }
    builder.next_round();
  }
}

/// Calls `join` with each set of branches that meet in this member, then `to_parent`.
template <typename Join, typename ToParent>
void ascend(Builder& builder, const Knomial& tree, int me, Join join, ToParent to_parent) {
  const int own_height = tree.height_of(me);
  for (int height = 0; height < own_height; ++height) {
    join(tree.branches(height, me));
    builder.next_round();
  }
  if (own_height < tree.height()) {
    to_parent(tree.parent(me));
  }
  builder.next_round(tree.height() - own_height);
}

/// Where a member keeps the blocks of its subtree.
class Holding {
 public:
  Holding(Builder& builder, const Knomial& tree, int me, const Slice& own, const Slice& all)
      : members_(tree.subtree(tree.height_of(me), me)) {
    if (members_.size() == all.count) {
      cells_ = all;
    } else if (members_.size() == 1) {
      cells_ = own;
    } else {
      cells_ = builder.scratch_like(all.part(members_.first, members_.size()));
    }
  }

  [[nodiscard]] const Slice& cells() const { return cells_; }
  [[nodiscard]] Slice of(Span members) const {
    return cells_.part(members.first - members_.first, members.size());
  }

 private:
  Span members_;
  Slice cells_;
};

}  // namespace

Slice tree_reduce(Builder& builder, const Subgroup& subgroup, const Grouping& grouping,
                  TreeShape shape, const Slice& own, const Slice& out) {
  const Knomial tree{subgroup.size(), shape};
  const Slice model =
      leading(own, own.count / grouping.part_count({subgroup.me(), subgroup.me() + 1}));
  Slice partial = own;
  const auto join = [&](const std::vector<Span>& branches) {
    std::vector<Term> terms;
    for (const Span branch : branches) {
      const int top = tree.top(branch);
      terms.push_back(top == subgroup.me() ? Term{branch, partial}
                                           : Term{branch, {}, sent_by(subgroup, top)});
    }
    const bool is_last = branches.back().end - branches.front().first == subgroup.size();
    partial = grouping.combine(builder, terms, model, is_last ? out : Slice{});
  };
  ascend(builder, tree, subgroup.me(), join,
         [&](int parent) { builder.send(subgroup.rank(parent), partial); });
  return partial;
}

void tree_bcast(Builder& builder, const Subgroup& subgroup, TreeShape shape, const Slice& data) {
  const Knomial tree{subgroup.size(), shape};
  descend(
      builder, tree, subgroup.me(),
      [&](int parent) { builder.receive(sent_by(subgroup, parent), data); },
      [&](Span branch) { builder.send(subgroup.rank(tree.top(branch)), data); });
}

void tree_gather(Builder& builder, const Subgroup& subgroup, TreeShape shape, const Slice& own,
                 const Slice& all) {
  const Knomial tree{subgroup.size(), shape};
  const Holding holding{builder, tree, subgroup.me(), own, all};
  builder.copy(own, holding.of({subgroup.me(), subgroup.me() + 1}));
  const auto join = [&](const std::vector<Span>& branches) {
    for (const Span branch : branches) {
      if (tree.top(branch) != subgroup.me()) {
        builder.receive(sent_by(subgroup, tree.top(branch)), holding.of(branch));
      }
    }
  };
  ascend(builder, tree, subgroup.me(), join,
         [&](int parent) { builder.send(subgroup.rank(parent), holding.cells()); });
}

void tree_scatter(Builder& builder, const Subgroup& subgroup, TreeShape shape, const Slice& all,
                  const Slice& own) {
  const Knomial tree{subgroup.size(), shape};
  const Holding holding{builder, tree, subgroup.me(), own, all};
  descend(
      builder, tree, subgroup.me(),
      [&](int parent) { builder.receive(sent_by(subgroup, parent), holding.cells()); },
      [&](Span branch) { builder.send(subgroup.rank(tree.top(branch)), holding.of(branch)); });
  builder.copy(holding.of({subgroup.me(), subgroup.me() + 1}), own);
}

int count_tree(Tally& tally, int radix, bool carries_blocks) {
  const Knomial tree{tally.size(), {radix}};
  int children = 0;
  for (int height = 0; height < tree.height(); ++height) {
    for (const Span branch : tree.branches(height, 0)) {
      const auto child_of = [&](int rank) {
        const bool has_one = rank % tree.extent(height + 1) == 0;
        return has_one && rank + branch.first < tally.size() ? rank + branch.first : Tally::nobody;
      };
      if (branch.first > 0) {
        // Another root may be next to any of its children.
        tally.message(child_of, 1, carries_blocks ? branch.size() : 1);
        ++children;
      }
    }
    tally.end_round();
  }
  return children;
}

namespace {

void build_tree(Builder& builder, const Problem& problem, const Parameters& parameters) {
  const Subgroup& subgroup = builder.everyone();
  const TreeShape shape{radix_of(parameters, subgroup.size()),
                        is_rooted(problem.collective) ? problem.root : 0};
  const Slice in = builder.input();
  const Slice out = builder.output();
  if (problem.collective == Collective::bcast) {
    tree_bcast(builder, subgroup, shape, subgroup.me() == shape.root ? in : out);
  } else if (problem.collective == Collective::gather) {
    tree_gather(builder, subgroup, shape, in, out);
  } else if (problem.collective == Collective::scatter) {
    tree_scatter(builder, subgroup, shape, in, out);
  } else {
    tree_reduce(builder, subgroup, Grouping{problem}, shape, in, out);
    if (problem.collective == Collective::allreduce) {
      tree_bcast(builder, subgroup, shape, out);
    }
  }
}

Cost tree_cost(const Problem& problem, const Parameters& parameters) {
  Tally tally{*problem.layout};
  const bool carries_blocks = !is_vector(problem.collective);
  const int children = count_tree(tally, radix_of(parameters, tally.size()), carries_blocks);
  const Cost total =
      tally.cost(1, reduces(problem.collective) ? children : 0, carries_blocks ? 1 : 0);
  return problem.collective == Collective::allreduce ? there_and_back(total) : total;
}

Refusal tree_refusal(const Problem& problem, const Parameters& parameters) {
  const int radix = radix_of(parameters, problem.rank_count());
  const bool follows_subtrees =
      radix == problem.rank_count() || std::has_single_bit(static_cast<unsigned>(radix));
  return reduces(problem.collective) && problem.order == Order::tree && !follows_subtrees
             ? "needs a radix that is a power of two for the reproducible order"
             : Refusal{};
}

}  // namespace

void add_tree(Entries& entries) {
  using enum Collective;
  entries.push_back({allreduce, "ring-tree", "reduce up a k-nomial tree, then broadcast down it",
                     "2 log_k p (ts + (k - 1) m tw)", takes_radix, radix_variants, tree_refusal,
                     tree_cost, build_tree});
  for (const Collective collective : {bcast, reduce}) {
    entries.push_back({collective, "tree", "the whole vector moves along a k-nomial tree",
                       "log_k p (ts + (k - 1) m tw)", takes_radix, radix_variants, tree_refusal,
                       tree_cost, build_tree});
  }
  for (const Collective collective : {gather, scatter}) {
    entries.push_back(
        {collective, "tree", "each subtree's blocks move together, in a k-nomial tree",
         "log_k p ts + (p - 1) m tw", takes_radix, radix_variants, nullptr, tree_cost, build_tree});
  }
}

}  // namespace tutti
