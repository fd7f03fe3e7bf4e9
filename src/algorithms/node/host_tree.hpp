#pragma once

#include <vector>

#include "algorithms/catalogue.hpp"
#include "algorithms/patterns/tree.hpp"

namespace tutti {

/// The ranks of a host as a tree, whose levels are its caches, NUMA nodes and packages. It carries
/// a collective within one host, and the first and last stretch of one across hosts.
///
/// The vector is cut into slices, and each subtree has one *owner* for each. With one slice that is
/// a fan-in and a fan-out. With one for each rank it is a reduce-scatter level by level, in which
/// each byte leaves a package once. A slice's owner in the whole tree is its *leader*.
///
/// An inexact op keeps its order wherever ranks are bound, so its tree follows the hardware only as
/// far as consecutive ranks share it.
class HostTree {
 public:
  struct Form {
    int radix = 8;   ///< The most subtrees that join at a level.
    int slices = 1;  ///< No more than the host has ranks.
  };
  /// A slice of the host's result, with all its parts, at its leader.
  struct Result {
    int slice;
    Slice cells;
  };

  /// The root leads slice 0 if it is on this host.
  HostTree(const Problem& problem, int host, Form form);

  [[nodiscard]] int height() const { return tree_.height(); }
  /// As an index among the host's ranks.
  [[nodiscard]] int leader(int slice) const;

  /// Returns the slices that this rank leads. They lie in `out` if that has cells. If `own` has
  /// none, ranks only signal, and a leader's later sends wait for all of them.
  std::vector<Result> reduce(Builder& builder, const Slice& own, const Slice& out = {}) const;
  /// Each leader's slices of `vector` reach all ranks. With no cells, they get a signal.
  void spread(Builder& builder, const Slice& vector) const;
  /// The leaders' results reach the root's output.
  void collect(Builder& builder, const std::vector<Result>& results) const;
  /// A whole allreduce, reduce, bcast or barrier among the ranks of this host.
  void build(Builder& builder, Collective collective) const;

  /// Of `build` on the fullest host, with one cell a slice.
  static Cost cost(const Problem& problem, Form form);
  static Refusal refusal(const Layout& layout);

 private:
  /// Slices that have the same owner in a subtree.
  struct Run {
    Span slices;
    int owner;
  };

  // Members are numbered in the tree's order, and level h joins subtrees of height h - 1.
  [[nodiscard]] int member_of(int rank) const;
  [[nodiscard]] int rank_of(int member) const;
  [[nodiscard]] int owner(int level, int member, int slice) const;
  /// Cuts slices that a member owns below the level by their owners at it.
  [[nodiscard]] std::vector<Run> runs(int level, int member, Span slices) const;
  /// The owners of the slice in the level's other branches.
  [[nodiscard]] std::vector<int> peers(int level, int member, int slice) const;
  void spread_whole(Builder& builder, const Slice& vector) const;

  const Layout* layout_;
  const std::vector<int>* ranks_;
  std::vector<int> order_;  ///< Each member's index among the host's ranks.
  Grouping grouping_;
  Tree tree_;
  int slices_;
  /// By level: the product of the most branches that it and each level below it join.
  std::vector<long> widths_ = {1};
  /// The two halves of the tree trade their results, which saves the way back down to one.
  bool trades_ = false;
};

}  // namespace tutti
