#include "algorithms/grid/lanes_allreduce.hpp"

#include "algorithms/patterns/pieces.hpp"

namespace tutti {

void allreduce_by_lanes(Builder& builder, const Problem& problem, LaneAllreduce across_nodes) {
  const Seat seat{problem, builder.rank()};
  const Subgroup& node = seat.node_subgroup();
  const int lanes = seat.lattice().lanes();
  const int nodes = seat.lattice().node_count();
  builder.split(lanes * nodes);
  const auto share = [&](const Slice& vector, int lane) {
    return vector.part(lane * nodes, nodes);
  };
  const auto for_other_lanes = [&](auto action) {
    for (int distance = 1; distance <= lanes; ++distance) {
      if (const int lane = (seat.lane() + distance) % lanes; lane != seat.lane()) {
        action(lane);
      }
    }
  };

  for_other_lanes([&](int lane) { builder.send(node.rank(lane), share(builder.input(), lane)); });
  if (seat.lane() < lanes) {
    const Slice result = share(builder.output(), seat.lane());
    Slice own = share(builder.input(), seat.lane());
    if (node.size() > 1) {
      reduce_arrivals(builder, node, {}, own, result);
      own = result;
    }
    builder.next_phase();
    across_nodes(builder, seat, own, result);
    builder.next_phase();
    builder.publish(node, result);
  }
  for_other_lanes(
      [&](int lane) { builder.receive(published_by(node, lane), share(builder.output(), lane)); });
}

Cost cost_by_lanes(const Lattice& lattice, const Meter& meter) {
  const int nodes = lattice.node_count();
  const Cost local = lattice.within_nodes(nodes);
  Cost cost = meter.cost();
  (cost += local) += local;
  cost.chunks = lattice.lanes() * nodes;
  cost.reduced = nodes - 1 + local.over(lattice.layout().widest_local_link()).volume;
  return cost;
}

Refusal refuse_allreduce_by_lanes(const Problem& problem, const Parameters& /*parameters*/) {
  if (problem.order >= Order::rank) {
    return problem.order == Order::rank ? "needs a commutative op"
                                        : "does not add in the reproducible order";
  }
  return needs_lattice(problem);
}

}  // namespace tutti
