// Reduces operands in the order that a call demands, however the algorithm brings them together.
#pragma once

#include <algorithm>
#include <bit>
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

/// The first `count` pairs of members each take one *seat* in an algorithm, and the others one
/// each. A pair's second member hands its data to the first, and gets the result back.
struct Pairs {
  int count = 0;

  /// Those that leave a power of two of seats.
  static Pairs among(int members) {
    return {members - static_cast<int>(std::bit_floor(static_cast<unsigned>(members)))};
  }
  [[nodiscard]] bool includes(int member) const { return member < 2 * count; }
  [[nodiscard]] bool sits_out(int member) const { return includes(member) && member % 2 == 1; }
  [[nodiscard]] int seat_of(int member) const {
    return includes(member) ? member / 2 : member - count;
  }
  [[nodiscard]] int member_at(int seat) const { return seat + std::min(seat, count); }
};

/// How far the operands of consecutive members may be combined before they have met the rest.
///
/// Those of an exact op make one value, from left to right. Others follow a binary tree, and make
/// one value for each largest subtree that they fill. A partial result holds these *parts* one
/// after another. Under `Order::tree`, rank r joins r ^ 1, then r ^ 2, and so on. Any other inexact
/// op has the *layout's order*: that rule within each host, then `Pairs::among` the hosts, then
/// that rule among their seats. Doubling, halving, trees and direct reductions can all keep it.
class Grouping {
 public:
  /// From left to right.
  Grouping() = default;
  /// Member i is rank i, in an algorithm that joins `radix` at a time.
  explicit Grouping(const Problem& problem, int radix = 2);
  /// Member i is the host's i-th rank. Here and below, `Order::tree` needs hosts in blocks.
  static Grouping within_host(const Problem& problem, int host);
  /// Member h stands for the ranks of host h, under `Order::tree`.
  static Grouping of_hosts(const Problem& problem);

  [[nodiscard]] bool is_tree() const { return leaves_ > 0; }
  [[nodiscard]] bool keeps_layout_order() const { return keeps_layout_order_; }
  [[nodiscard]] Pairs pairs() const { return pairs_; }
  /// Of the tree's leaves, the first that a member covers. Beside pairs, a lone member covers two.
  [[nodiscard]] int first_leaf(int member) const;
  [[nodiscard]] int part_count(Span members) const;

  /// Joins adjacent terms, each part of which is as long as `model`. The result is in `into` if
  /// that has cells, and is then written last.
  Slice combine(Builder& builder, const std::vector<Term>& terms, const Slice& model,
                const Slice& into = {}) const;

 private:
  /// The part that starts at the first of `leaves`.
  [[nodiscard]] Span leading_part(Span leaves) const;

  int leaves_ = 0;
  int first_leaf_ = 0;
  Pairs pairs_;
  const Layout* hosts_ = nullptr;
  bool keeps_layout_order_ = false;
};

/// The operands of a reduction among a subgroup, and where its result goes.
struct Partials {
  const Subgroup& members;
  Grouping grouping;
  Slice own;  ///< This member's, with all its parts.
  Slice out;
  /// In a reduce-scatter, where each member's block starts in a part, and then the end. Empty if
  /// each is one cell.
  std::vector<int> starts = {};
};

/// The first `cells` cells of any slice.
inline Slice leading(Slice slice, int cells) {
  slice.count = cells;
  return slice;
}

}  // namespace tutti
