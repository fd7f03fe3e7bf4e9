#pragma once

#include <cstdint>
#include <vector>

#include "algorithms/grid/cargo.hpp"
#include "algorithms/grid/lattice.hpp"
#include "algorithms/grid/pacer.hpp"
#include "algorithms/patterns/meter.hpp"

namespace tutti {

/// All-to-all by swaps that start between neighbours and double their distance at each level, after
/// Suh and Yalamanchili. Level i swaps bit i along every axis that has one. Half of the nodes take
/// the axes in another order, so that all axes' channels work at once.
///
/// At levels 1 to `folds`, half of the active nodes hand over all their blocks in place of the last
/// swap and sit out, which leaves one message to a channel. They get their results back at the end.
class BottomUp {
 public:
  BottomUp(const Lattice& lattice, int levels, int folds = 0);

  /// The levels of a whole exchange; 0 unless every side is a power of two.
  static int all_levels(const Lattice& lattice);
  /// The folds that bring every channel's load down to 1; 0 unless the sides are equal.
  static int all_folds(const Lattice& lattice);

  [[nodiscard]] int step_count() const { return static_cast<int>(steps_.size()); }
  [[nodiscard]] int most_layers() const { return 1 << folds_; }

  /// `is_all` says that nothing follows but the delivery.
  void build(Builder& builder, const Seat& seat, Cargo& cargo, Pacer& pacer, bool is_all) const;
  /// Returns the cells that the busiest rank repacks.
  double measure(Meter& meter) const;

 private:
  enum class Kind : std::uint8_t { swap, fold, unfold };

  struct GlobalStep {
    Kind kind;
    int level;
    int turn;               ///< Within the level.
    std::vector<int> axes;  ///< Those of the level.
    int order_bit;          ///< The bit of a node's key that says which axis it takes first.
    int folds_before;       ///< Those in force, not counting this step's own.
  };

  /// A node's key is the XOR of its coordinates.
  static int axis_of(const GlobalStep& step, int key);
  static bool takes_part(const GlobalStep& step, int key);
  static bool sends(const GlobalStep& step, int key);

  const Lattice& lattice_;
  int folds_;
  std::vector<GlobalStep> steps_;
};

}  // namespace tutti
