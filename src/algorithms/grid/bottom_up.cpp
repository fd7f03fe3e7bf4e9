#include "algorithms/grid/bottom_up.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace tutti {
namespace {

/// Gives the partner of a fold its results, and merges the two halves of the layers.
void give_back(Builder& builder, Cargo& cargo, int partner, int axis, int bit, int own,
               bool is_last) {
  const auto [from, to] = cargo.next_stage(is_last, cargo.cells().count / 2);
  builder.send(partner, cargo.half(from, axis, bit, 1 - own));
  builder.copy(cargo.half(from.part(0, to.count), axis, bit, own), cargo.half(to, axis, bit, own));
  builder.copy(cargo.half(from.part(to.count, to.count), axis, bit, own),
               cargo.half(to, axis, bit, 1 - own));
}

/// The message holds the blocks from the partner's side of the bit first, then those from ours.
void take_back(Builder& builder, Cargo& cargo, int partner, int axis, int bit, int own,
               bool is_last) {
  const Slice message = cargo.next_stage(false).to;
  builder.receive({partner}, message);
  const Slice to = cargo.next_stage(is_last).to;
  builder.copy(message.part(0, to.count / 2), cargo.half(to, axis, bit, 1 - own));
  builder.copy(message.part(to.count / 2, to.count / 2), cargo.half(to, axis, bit, own));
}

}  // namespace

BottomUp::BottomUp(const Lattice& lattice, int levels, int folds)
    : lattice_(lattice), folds_(folds) {
  std::vector<GlobalStep> unfolds;
  for (int level = 0; level < levels; ++level) {
    GlobalStep step{.level = level, .folds_before = std::clamp(level - 1, 0, folds)};
    bool goes_half_way_round = level > 0;
    for (int axis = 0; axis < lattice.axis_count(); ++axis) {
      if (lattice.extent(axis) > 1 << level) {
        step.axes.push_back(axis);
        goes_half_way_round &= lattice.wraps(axis) && lattice.extent(axis) == 2 << level;
      }
    }
    // Half-way round, even nodes go up and odd ones down, so both kinds should take an axis at
    // once.
    step.order_bit = goes_half_way_round ? level - 1 : 0;
    for (const auto turns = static_cast<int>(step.axes.size()); step.turn < turns; ++step.turn) {
      const bool is_fold = level >= 1 && level <= folds && step.turn == turns - 1;
      step.kind = is_fold ? Kind::fold : Kind::swap;
      steps_.push_back(step);
      if (is_fold) {
        unfolds.push_back(step);
        unfolds.back().kind = Kind::unfold;
      }
    }
  }
  steps_.insert(steps_.end(), unfolds.rbegin(), unfolds.rend());
}

int BottomUp::all_levels(const Lattice& lattice) {
  if (!std::has_single_bit(static_cast<unsigned>(lattice.node_count()))) {
    return 0;
  }
  int levels = 0;
  for (int axis = 0; axis < lattice.axis_count(); ++axis) {
    levels = std::max(levels, log_rounding_up(lattice.extent(axis)));
  }
  return levels;
}

int BottomUp::all_folds(const Lattice& lattice) {
  const int levels = all_levels(lattice);
  bool wraps = true;
  for (int axis = 0; axis < lattice.axis_count(); ++axis) {
    if (lattice.axis_count() == 1 || lattice.extent(axis) != 1 << levels) {
      return 0;
    }
    wraps = wraps && lattice.wraps(axis);
  }
  return std::max(0, levels - (wraps ? 3 : 2));
}

int BottomUp::axis_of(const GlobalStep& step, int key) {
  const int first = step.level == 0 ? 0 : key >> step.order_bit & 1;
  return step.axes[static_cast<std::size_t>(first + step.turn) % step.axes.size()];
}

bool BottomUp::takes_part(const GlobalStep& step, int key) {
  return (key >> 1) % (1 << step.folds_before) == 0;
}

bool BottomUp::sends(const GlobalStep& step, int key) {
  const bool sits_out = (key >> step.level & 1) != 0;
  return step.kind == Kind::swap || sits_out == (step.kind == Kind::fold);
}

void BottomUp::build(Builder& builder, const Seat& seat, Cargo& cargo, Pacer& pacer,
                     bool is_all) const {
  int key = 0;
  for (int axis = 0; axis < lattice_.axis_count(); ++axis) {
    key ^= seat.coordinate(axis);
  }
  for (const GlobalStep& step : steps_) {
    pacer.begin_step();
    if (!takes_part(step, key)) {
      continue;
    }
    const int axis = axis_of(step, key);
    const int partner = seat.rank_along(axis, seat.coordinate(axis) ^ 1 << step.level);
    const bool is_last = is_all && &step == &steps_.back();
    if (step.kind == Kind::swap) {
      cargo.swap(axis, step.level, is_last);
    } else if (step.kind == Kind::unfold) {
      (sends(step, key) ? give_back : take_back)(builder, cargo, partner, axis, step.level,
                                                 seat.coordinate(axis) >> step.level & 1, is_last);
    } else if (sends(step, key)) {
      builder.send(partner, cargo.cells());
    } else {
      builder.receive({partner}, cargo.add_layers());
    }
  }
}

double BottomUp::measure(Meter& meter) const {
  // A line's loads follow from the XOR of its other coordinates, and mostly from the order bits.
  std::set<int> line_keys = {0};
  if (lattice_.axis_count() > 1 && !steps_.empty()) {
    line_keys.insert({1, 1 << std::ranges::max(steps_, {}, &GlobalStep::order_bit).order_bit});
  }
  double repacked = 0;
  for (const GlobalStep& step : steps_) {
    const double held = lattice_.layout().rank_count() << step.folds_before;
    const double cells = step.kind == Kind::swap ? held / 2 : held;
    const auto peer_of = [&](int node) {
      int key = 0;
      for (int axis = 0; axis < lattice_.axis_count(); ++axis) {
        key ^= lattice_.coordinate(node, axis);
      }
      const int axis = axis_of(step, key);
      const int from = lattice_.coordinate(node, axis);
      return node + ((from ^ 1 << step.level) - from) * lattice_.stride(axis);
    };
    if (lattice_.is_physical()) {
      meter.leave_hosts(lattice_.lanes(), cells);
    } else {
      meter.message(peer_of, 1, cells);
    }
    for (const int axis : step.axes) {
      for (const int line_key : line_keys) {
        const auto partner_if_sending = [&](int from) {
          const int key = from ^ line_key;
          const bool is_sender =
              takes_part(step, key) && sends(step, key) && axis_of(step, key) == axis;
          return is_sender ? from ^ 1 << step.level : Meter::nobody;
        };
        lattice_.route(meter, axis, partner_if_sending, cells, line_key);
      }
    }
    meter.end_round(1, step.kind == Kind::unfold);
    // A swap packs one half, unpacks one and keeps one.
    repacked += step.kind == Kind::swap ? 3 * cells : step.kind == Kind::unfold ? 2 * cells : 0;
  }
  return repacked;
}

}  // namespace tutti
