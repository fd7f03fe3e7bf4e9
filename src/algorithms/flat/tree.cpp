// K-nomial tree: in each round, k subtrees join or part. Broadcast and reduce move the whole vector
// along each edge, gather and scatter the subtree's blocks. `ring-tree` is reduce, then broadcast.
//
// Cost:   log_k p (ts + (k - 1) m tw) for a vector; log_k p ts + (p - 1) m tw for blocks.
// Wins:   on short data.
// Serves: everything; the reproducible order with a radix that is a power of two, or is p.
#include <bit>

#include "algorithms/flat/steps.hpp"
#include "algorithms/patterns/tree.hpp"
#include "algorithms/patterns/variants.hpp"

namespace tutti {
namespace {

Tree tree_of(const Subgroup& subgroup, TreeShape shape) {
  return Tree::knomial(subgroup.size(), shape.radix, shape.root, shape.pairs);
}

/// Calls `from_parent`, then `to_child` with each subtree below this member, the largest first.
template <typename FromParent, typename ToChild>
void descend(Builder& builder, const Tree& tree, int me, FromParent from_parent, ToChild to_child) {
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
void ascend(Builder& builder, const Tree& tree, int me, Join join, ToParent to_parent) {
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
class SubtreeBlocks {
 public:
  SubtreeBlocks(Builder& builder, const Tree& tree, int me, const Slice& own, const Slice& all)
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

void tree_reduce(Builder& builder, const Subgroup& subgroup, const Grouping& grouping,
                 TreeShape shape, const Slice& own, const Slice& out) {
  const Tree tree = tree_of(subgroup, shape);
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
}

void tree_bcast(Builder& builder, const Subgroup& subgroup, TreeShape shape, const Slice& data) {
  const Tree tree = tree_of(subgroup, shape);
  descend(
      builder, tree, subgroup.me(),
      [&](int parent) { builder.receive(sent_by(subgroup, parent), data); },
      [&](Span branch) { builder.send(subgroup.rank(tree.top(branch)), data); });
}

}  // namespace

void tree_gather(Builder& builder, const Subgroup& subgroup, TreeShape shape, const Slice& own,
                 const Slice& all) {
  const Tree tree = tree_of(subgroup, shape);
  const SubtreeBlocks holding{builder, tree, subgroup.me(), own, all};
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
  const Tree tree = tree_of(subgroup, shape);
  const SubtreeBlocks holding{builder, tree, subgroup.me(), own, all};
  descend(
      builder, tree, subgroup.me(),
      [&](int parent) { builder.receive(sent_by(subgroup, parent), holding.cells()); },
      [&](Span branch) { builder.send(subgroup.rank(tree.top(branch)), holding.of(branch)); });
  builder.copy(holding.of({subgroup.me(), subgroup.me() + 1}), own);
}

int count_tree(Meter& meter, int radix, bool carries_blocks, Pairs pairs) {
  const Tree tree = Tree::knomial(meter.size(), radix, 0, pairs);
  int children = 0;
  for (int height = 0; height < tree.height(); ++height) {
    const std::vector<Span> branches = tree.branches(height, 0);
    const double edges = tree.subtree_count(height) - tree.subtree_count(height + 1);
    for (std::size_t nth = 1; nth < branches.size(); ++nth, ++children) {
      const auto child_of = [&](int rank) {
        const bool is_top = rank == tree.subtree(height + 1, rank).first;
        const std::vector<Span> own = is_top ? tree.branches(height, rank) : std::vector<Span>{};
        return nth < own.size() ? own[nth].first : Meter::nobody;
      };
      // Another root may be next to any of its children.
      meter.message(child_of, 1, carries_blocks ? branches[nth].size() : 1,
                    edges / static_cast<double>(branches.size() - 1) / meter.size());
    }
    meter.end_round();
  }
  return children;
}

namespace {

void reduce_by_tree(Builder& builder, const Problem& problem, const Parameters& parameters,
                    const Partials& partials) {
  const TreeShape shape{radix_of(parameters, problem.rank_count()),
                        is_rooted(problem.collective) ? problem.root : 0,
                        partials.grouping.pairs()};
  tree_reduce(builder, partials.members, partials.grouping, shape, partials.own, partials.out);
  if (problem.collective == Collective::allreduce) {
    tree_bcast(builder, partials.members, shape, partials.out);
  }
}

void build_tree(Builder& builder, const Problem& problem, const Parameters& parameters) {
  const Subgroup& subgroup = builder.everyone();
  const TreeShape shape{radix_of(parameters, subgroup.size()), problem.root};
  const Slice in = builder.input();
  const Slice out = builder.output();
  if (problem.collective == Collective::bcast) {
    tree_bcast(builder, subgroup, shape, subgroup.me() == shape.root ? in : out);
  } else if (problem.collective == Collective::gather) {
    tree_gather(builder, subgroup, shape, in, out);
  } else if (problem.collective == Collective::scatter) {
    tree_scatter(builder, subgroup, shape, in, out);
  } else {
    reduce_by_tree(builder, problem, parameters,
                   {subgroup, Grouping{problem, shape.radix}, in, out});
  }
}

Cost tree_cost(const Problem& problem, const Parameters& parameters) {
  Meter meter{*problem.layout};
  const int radix = radix_of(parameters, meter.size());
  const Grouping grouping = reduces(problem.collective) ? Grouping{problem, radix} : Grouping{};
  const bool carries_blocks = !is_vector(problem.collective);
  const int children = count_tree(meter, radix, carries_blocks, grouping.pairs());
  Cost total = meter.cost(1, reduces(problem.collective) ? children : 0, carries_blocks ? 1 : 0);
  total.keeps_layout_order = grouping.keeps_layout_order();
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
                     tree_cost, build_tree, reduce_by_tree});
  for (const Collective collective : {bcast, reduce}) {
    entries.push_back({collective, "tree", "the whole vector moves along a k-nomial tree",
                       "log_k p (ts + (k - 1) m tw)", takes_radix, radix_variants, tree_refusal,
                       tree_cost, build_tree, collective == reduce ? reduce_by_tree : nullptr});
  }
  for (const Collective collective : {gather, scatter}) {
    entries.push_back(
        {collective, "tree", "each subtree's blocks move together, in a k-nomial tree",
         "log_k p ts + (p - 1) m tw", takes_radix, radix_variants, nullptr, tree_cost, build_tree});
  }
}

}  // namespace tutti
