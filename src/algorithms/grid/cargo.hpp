#pragma once

#include <array>

#include "algorithms/grid/lattice.hpp"

namespace tutti {

/// The blocks that a rank holds in the course of an all-to-all on a lattice.
///
/// They lie by position. Each digit of a cell's position starts as that of the block's destination,
/// and an exchange along an axis turns it into that of its source. The lane's digit goes first,
/// within the node; from then on a lane trades a run of `lanes` cells for each node.
///
/// A rank that has taken over the blocks of others holds them as further layers of p cells.
class Cargo {
 public:
  /// The cells as they were, and those that the next exchange has to fill.
  struct Stage {
    Slice from;
    Slice to;
  };

  Cargo(Builder& builder, const Seat& seat, int most_layers = 1);

  [[nodiscard]] const Slice& cells() const { return cells_; }
  /// Moves on to other cells, as no rank may receive into those that it is sending. The last stage
  /// fills the output, if it can.
  Stage next_stage(bool is_last) { return next_stage(is_last, cells_.count); }
  Stage next_stage(bool is_last, int cell_count);
  /// Doubles the layers in place, and returns the new ones.
  Slice add_layers();
  /// Puts the blocks into the output, unless they are there.
  void deliver();

  /// Of `cells`, those whose position has this value in one bit of an axis's coordinate.
  [[nodiscard]] Slice half(const Slice& cells, int axis, int bit, int value) const;
  /// Trades the blocks that belong across that bit with the rank that differs from us in it.
  void swap(int axis, int bit, bool is_last);

  /// What it costs to start and to deliver.
  static Cost handling_cost(const Lattice& lattice);

 private:
  void exchange_within_node();

  Builder& builder_;
  const Seat& seat_;
  int most_layers_;
  Slice cells_;
  std::array<Slice, 2> holds_;  ///< Used in turn, and made on first need.
};

}  // namespace tutti
