#include "algorithms/grid/axis_by_axis.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace tutti {
namespace {

/// How many of the distances below `extent` have the bit of `hop` set.
int distances_with(int hop, int extent) {
  return extent / (2 * hop) * hop + std::max(0, extent % (2 * hop) - hop);
}

/// The exchange along the axis whose digit comes last in the cells' order. It moves that digit to
/// the front, so that the next axis's comes last and, after all axes, the order is as it was.
class AxisExchange {
 public:
  AxisExchange(Builder& builder, Pacer& pacer, Subgroup line, int lanes, Cargo::Stage stage)
      : builder_(builder),
        pacer_(pacer),
        line_(std::move(line)),
        lanes_(lanes),
        stage_(stage),
        bundle_cells_(stage.to.count / line_.size()) {}

  /// `spare` has room for all cells twice.
  void shift(const Slice& spare) {
    std::array<Slice, 2> holds = {line_up(spare), spare.part(stage_.to.count, stage_.to.count)};
    for (int distance = 1; distance < line_.size(); ++distance) {
      pacer_.begin_step();
      const int travelling = line_.size() - distance;
      builder_.send(line_.rank(line_.ahead(1)), bundles(holds[0], distance, travelling));
      builder_.receive(sent_by(line_, line_.behind(1)), bundles(holds[1], distance, travelling));
      store(bundles(holds[1], distance), distance);
      std::swap(holds[0], holds[1]);
    }
  }

  void double_hops(const Slice& spare) {
    const Slice hold = line_up(spare);
    const Slice landing = spare.part(stage_.to.count, stage_.to.count);
    for (int hop = 1; hop < line_.size(); hop *= 2) {
      pacer_.begin_step();
      const int run = hop * bundle_cells_;
      const int cells = distances_with(hop, line_.size()) * bundle_cells_;
      builder_.send(line_.rank(line_.ahead(hop)), hold.strided(run, cells, run, 2 * run));
      builder_.receive(sent_by(line_, line_.behind(hop)), landing.part(0, cells));
      for (int distance = hop; distance < std::min(2 * hop, line_.size()); ++distance) {
        store(bundles(landing, distance - hop), distance);
      }
      if (cells > run) {
        builder_.copy(landing.part(run, cells - run),
                      hold.strided(3 * run, cells - run, run, 2 * run));
      }
    }
  }

 private:
  [[nodiscard]] Slice bundles(const Slice& cells, int first, int count = 1) const {
    return cells.part(first * bundle_cells_, count * bundle_cells_);
  }

  /// Sorts the blocks into bundles by how far they have to go.
  Slice line_up(const Slice& hold) {
    for (int distance = 0; distance < line_.size(); ++distance) {
      const Slice bundle = stage_.from.strided(line_.ahead(distance) * lanes_, bundle_cells_,
                                               lanes_, line_.size() * lanes_);
      builder_.copy(bundle,
                    distance == 0 ? bundles(stage_.to, line_.me()) : bundles(hold, distance));
    }
    return hold;
  }

  void store(const Slice& bundle, int distance_travelled) {
    builder_.copy(bundle, bundles(stage_.to, line_.behind(distance_travelled)));
  }

  Builder& builder_;
  Pacer& pacer_;
  Subgroup line_;
  int lanes_;
  Cargo::Stage stage_;
  int bundle_cells_;
};

}  // namespace

int AxisByAxis::step_count() const {
  int steps = 0;
  for (int axis = 0; axis < lattice_.axis_count(); ++axis) {
    const int extent = lattice_.extent(axis);
    steps += hops_ == Hops::single ? extent - 1 : log_rounding_up(extent);
  }
  return steps;
}

void AxisByAxis::build(Builder& builder, const Seat& seat, Cargo& cargo, Pacer& pacer) const {
  const Slice spare = builder.scratch(2 * cargo.cells().count);
  for (int axis = lattice_.axis_count() - 1; axis >= 0; --axis) {
    AxisExchange exchange{builder, pacer, seat.line_subgroup(axis), lattice_.lanes(),
                          cargo.next_stage(axis == 0)};
    if (hops_ == Hops::single) {
      exchange.shift(spare);
    } else {
      exchange.double_hops(spare);
    }
  }
}

double AxisByAxis::measure(Meter& meter) const {
  const double ranks = lattice_.layout().rank_count();
  double repacked = 0;
  for (int axis = 0; axis < lattice_.axis_count(); ++axis) {
    const int extent = lattice_.extent(axis);
    repacked += 2 * ranks - ranks / extent;
    if (hops_ == Hops::single) {
      // Messages shrink evenly, so they average half of all cells.
      lattice_.shift(meter, axis, 1, ranks / 2);
      meter.end_round(extent - 1);
      continue;
    }
    for (int hop = 1; hop < extent; hop *= 2) {
      const int distances = distances_with(hop, extent);
      const double cells = distances * ranks / extent;
      lattice_.shift(meter, axis, hop, cells);
      meter.end_round();
      repacked += distances > hop ? 2 * cells - hop * ranks / extent : 0;
    }
  }
  return repacked;
}

}  // namespace tutti
