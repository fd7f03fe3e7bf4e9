// Reduces operands in the order that a call demands, however the algorithm brings them together.
#pragma once

#include <optional>
#include <vector>

#include "algorithms/problem.hpp"
#include "schedule/builder.hpp"

namespace tutti {

/// The members, or ranks, from `first` up to but without `end`.
struct Span {
  int first = 0;
  int end = 0;

  [[nodiscard]] int size() const { return end - first; }
  friend bool operator==(const Span&, const Span&) = default;
};

/// The partial result of some consecutive members: in cells, or in a message still to be received.
struct Term {
  Span members;
  Slice cells;
  std::optional<Source> sender = {};
};

/// How far the operands of consecutive members may be combined before they have met the rest.
///
/// As a rule they make one value, from left to right. Under `Order::tree` they make one for each
/// largest subtree that their ranks fill. A partial result holds these *parts* one after another.
class Grouping {
 public:
  /// Member i of the subgroup is rank `first_rank` + i.
  explicit Grouping(const Problem& problem, int first_rank = 0)
      : is_tree_(problem.order == Order::tree),
        rank_count_(problem.rank_count()),
        first_rank_(first_rank) {}

  /// Member h stands for the ranks of host h. Under `Order::tree` hosts must lie in blocks.
  static Grouping of_hosts(const Problem& problem);

  [[nodiscard]] int part_count(Span members) const;

  /// Joins adjacent terms, each part of which is as long as `model`. The result is in `into` if
  /// that has cells, and is then written last.
  Slice combine(Builder& builder, const std::vector<Term>& terms, const Slice& model,
                const Slice& into = {}) const;

 private:
  [[nodiscard]] int first_rank(int member) const;
  /// The part that starts at the first of `ranks`.
  [[nodiscard]] Span leading_part(Span ranks) const;

  bool is_tree_;
  int rank_count_;
  int first_rank_;
  const Layout* hosts_ = nullptr;
};

/// The first `cells` cells of any slice.
inline Slice leading(Slice slice, int cells) {
  slice.count = cells;
  return slice;
}

}  // namespace tutti
