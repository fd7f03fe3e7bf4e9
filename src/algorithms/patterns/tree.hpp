#pragma once

#include <functional>
#include <vector>

#include "algorithms/patterns/grouping.hpp"

namespace tutti {

/// A tree whose subtrees are runs of members, the same whatever the root. So they keep rank order.
class Tree {
 public:
  /// Only the leaves, until they are joined.
  Tree(int size, int root);
  /// The subtrees of height h start at multiples of radix**h, counted in the grouping's pairs.
  static Tree knomial(int size, int radix, int root, Pairs pairs = {});

  /// Adds levels that join up to `radix` subtrees, until no two neighbours are in one domain.
  void join(int radix, const std::function<int(int member)>& domain_of);

  [[nodiscard]] int height() const { return static_cast<int>(starts_.size()) - 1; }
  [[nodiscard]] int subtree_count(int height) const {
    return static_cast<int>(starts_[static_cast<std::size_t>(height)].size()) - 1;
  }
  [[nodiscard]] Span subtree(int height, int member) const;
  /// The subtrees of this height that make up the next higher one round `member`, in order.
  [[nodiscard]] std::vector<Span> branches(int height, int member) const;

  [[nodiscard]] bool holds_root(Span subtree) const {
    return subtree.first <= root_ && root_ < subtree.end;
  }
  /// The member that speaks for a subtree.
  [[nodiscard]] int top(Span subtree) const { return holds_root(subtree) ? root_ : subtree.first; }
  /// The height of the largest subtree that `member` speaks for.
  [[nodiscard]] int height_of(int member) const;
  [[nodiscard]] int parent(int member) const { return top(subtree(height_of(member) + 1, member)); }

 private:
  int root_;
  /// For each height, where its subtrees start, and then the end.
  std::vector<std::vector<int>> starts_;
};

}  // namespace tutti
