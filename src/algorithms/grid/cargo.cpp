#include "algorithms/grid/cargo.hpp"

#include <utility>

#include "algorithms/grid/rank_order.hpp"
#include "algorithms/patterns/meter.hpp"

namespace tutti {

Cargo::Cargo(Builder& builder, const Seat& seat, int most_layers)
    : builder_(builder), seat_(seat), most_layers_(most_layers), cells_(builder.input()) {
  if (!seat.lattice().is_in_rank_order()) {
    const Stage stage = next_stage(false);
    copy_to_positions(builder, seat.lattice(), stage.from, stage.to);
  }
  if (seat.lattice().lanes() > 1) {
    exchange_within_node();
  }
}

Cargo::Stage Cargo::next_stage(bool is_last, int cell_count) {
  const Slice from = cells_;
  if (is_last && seat_.lattice().is_in_rank_order()) {
    cells_ = builder_.output();
    return {from, cells_};
  }
  std::swap(holds_[0], holds_[1]);
  if (holds_[0].count == 0) {
    holds_[0] = builder_.scratch(most_layers_ * builder_.input().count);
  }
  cells_ = holds_[0].part(0, cell_count);
  return {from, cells_};
}

Slice Cargo::add_layers() {
  const Slice added = cells_.part(cells_.count, cells_.count);
  cells_.count *= 2;
  return added;
}

void Cargo::deliver() {
  if (cells_.buffer != Buffer::output) {
    copy_to_ranks(builder_, seat_.lattice(), cells_, builder_.output());
  }
}

Slice Cargo::half(const Slice& cells, int axis, int bit, int value) const {
  const int run = seat_.lattice().lanes() * seat_.lattice().stride(axis) << bit;
  return cells.strided(value * run, cells.count / 2, run, 2 * run);
}

void Cargo::swap(int axis, int bit, bool is_last) {
  const int own = seat_.coordinate(axis) >> bit & 1;
  const int partner = seat_.rank_along(axis, seat_.coordinate(axis) ^ 1 << bit);
  const auto [from, to] = next_stage(is_last);
  builder_.send(partner, half(from, axis, bit, 1 - own));
  builder_.receive({partner}, half(to, axis, bit, 1 - own));
  builder_.copy(half(from, axis, bit, own), half(to, axis, bit, own));
}

void Cargo::exchange_within_node() {
  const Subgroup& subgroup = seat_.node_subgroup();
  const auto of_lane = [&](const Slice& cells, int lane) {
    return cells.strided(lane, cells.count / subgroup.size(), 1, subgroup.size());
  };
  const Stage stage = next_stage(false);
  for (int distance = 1; distance < subgroup.size(); ++distance) {
    builder_.send(subgroup.rank(subgroup.ahead(distance)),
                  of_lane(stage.from, subgroup.ahead(distance)));
  }
  builder_.copy(of_lane(stage.from, subgroup.me()), of_lane(stage.to, subgroup.me()));
  for (int distance = 1; distance < subgroup.size(); ++distance) {
    builder_.receive(sent_by(subgroup, subgroup.behind(distance)),
                     of_lane(stage.to, subgroup.behind(distance)));
  }
  builder_.next_round();
}

Cost Cargo::handling_cost(const Lattice& lattice) {
  Cost cost = lattice.within_nodes(lattice.node_count());
  const int ranks = lattice.layout().rank_count();
  cost.copied = (lattice.is_in_rank_order() ? 0 : 2 * ranks) +
                (lattice.lanes() > 1 ? 2 * ranks - lattice.node_count() : 0);
  return cost;
}

}  // namespace tutti
