// All-gather by a ring along each axis in turn. Each lane gathers the blocks of its own ranks, and
// then the lanes share them within each host, so a block enters a host once.
//
// Cost:   sum(side - 1) ts + (p - 1) m tw, with one message to a channel.
// Wins:   on a mesh or torus, from medium blocks on: the ring's volume in far fewer rounds.
// Serves: any mesh or torus.
#include "algorithms/grid/rank_order.hpp"
#include "algorithms/grid/ring_passes.hpp"
#include "algorithms/patterns/meter.hpp"
#include "algorithms/patterns/pieces.hpp"

namespace tutti {
namespace {

void build_allgather_by_axes(Builder& builder, const Problem& problem,
                             const Parameters& /*parameters*/) {
  const Seat seat{problem, builder.rank()};
  const Lattice& lattice = seat.lattice();
  const bool is_in_rank_order = lattice.is_in_rank_order();
  const Slice all = is_in_rank_order ? builder.output() : builder.scratch(problem.rank_count());
  const auto blocks_of = [&](int lane, int first_node, int nodes) {
    return all.strided(first_node * lattice.lanes() + lane, nodes, 1, lattice.lanes());
  };

  builder.copy(builder.input(), all.cell(seat.node() * lattice.lanes() + seat.lane()));
  for (int axis = lattice.axis_count() - 1; axis >= 0; --axis) {
    const int nodes = lattice.stride(axis);
    const int first_node = seat.node() - seat.node() % lattice.stride(axis - 1);
    circulate(builder, seat.line_subgroup(axis), [&](int member) {
      return blocks_of(seat.lane(), first_node + member * nodes, nodes);
    });
  }
  const auto lane_blocks = [&](int lane) { return blocks_of(lane, 0, lattice.node_count()); };
  share_with_all(builder, seat.node_subgroup(), lane_blocks(seat.lane()), lane_blocks);
  if (!is_in_rank_order) {
    copy_to_ranks(builder, lattice, all, builder.output());
  }
}

Cost allgather_by_axes_cost(const Problem& problem, const Parameters& /*parameters*/) {
  const Lattice lattice = lattice_of(problem);
  Meter meter{lattice.layout()};
  for (int axis = 0; axis < lattice.axis_count(); ++axis) {
    const double cells = lattice.stride(axis);
    lattice.shift(meter, axis, 1, cells);
    meter.end_round(lattice.extent(axis) - 1);
  }
  Cost cost = meter.cost();
  cost.copied = 1 + (lattice.is_in_rank_order() ? 0 : problem.rank_count()) +
                (lattice.lanes() > 1 ? problem.rank_count() + 2 * lattice.node_count() : 0);
  return cost += lattice.within_nodes(lattice.node_count());
}

}  // namespace

void add_allgather_dimensions(Entries& entries) {
  entries.push_back({.collective = Collective::allgather,
                     .name = "dimensions",
                     .description = "on a mesh or torus: a ring along each dimension in turn",
                     .formula = "sum(side-1) ts + (p-1) m tw",
                     .refusal = [](const Problem& problem,
                                   const Parameters&) { return needs_full_lanes(problem); },
                     .cost = allgather_by_axes_cost,
                     .build = build_allgather_by_axes});
}

}  // namespace tutti
