// All-reduce by a ring reduce-scatter along each axis in turn, then ring all-gathers in reverse. On
// a mesh the message that closes a ring goes back on the channels that the others leave idle.
//
// Cost:   2 sum(side - 1) ts + 2 (1 - 1/p) m tw, with one message to a channel.
// Wins:   on long vectors: the ring's volume in far fewer rounds.
// Serves: commutative ops on any mesh or torus, with any number of ranks on each host.
#include "algorithms/grid/lanes_allreduce.hpp"
#include "algorithms/grid/ring_passes.hpp"

namespace tutti {
namespace {

void reduce_from_axis(Builder& builder, const Seat& seat, int axis, const Slice& own,
                      const Slice& result) {
  if (axis == seat.lattice().axis_count()) {
    return;
  }
  const Subgroup ring = seat.line_subgroup(axis);
  const int chunks = own.count / ring.size();
  const auto own_part = [&](int member) { return own.part(member * chunks, chunks); };
  const auto sum_part = [&](int member) { return result.part(member * chunks, chunks); };
  for (int hops = 1; hops < ring.size(); ++hops) {
    const int leaving = ring.behind(hops);
    const int arriving = ring.behind(hops + 1);
    builder.send(ring.rank(ring.ahead(1)), hops == 1 ? own_part(leaving) : sum_part(leaving));
    builder.receive_reduce(sent_by(ring, ring.behind(1)), Side::left, own_part(arriving),
                           sum_part(arriving));
    builder.next_round();
  }
  reduce_from_axis(builder, seat, axis + 1, sum_part(ring.me()), sum_part(ring.me()));
  circulate(builder, ring, sum_part);
}

void reduce_by_axes(Builder& builder, const Seat& seat, const Slice& own, const Slice& result) {
  reduce_from_axis(builder, seat, 0, own, result);
}

Cost allreduce_by_axes_cost(const Problem& problem, const Parameters& /*parameters*/) {
  const Lattice lattice = lattice_of(problem);
  Meter meter{lattice.layout()};
  for (int axis = 0; axis < lattice.axis_count(); ++axis) {
    const double cells = lattice.stride(axis);
    lattice.shift(meter, axis, 1, cells);
    meter.end_round(2 * (lattice.extent(axis) - 1));
  }
  return cost_by_lanes(lattice, meter);
}

}  // namespace

void add_allreduce_dimensions(Entries& entries) {
  entries.push_back({.collective = Collective::allreduce,
                     .name = "dimensions",
                     .description = "on a mesh or torus: a ring along each dimension in turn",
                     .formula = "2 sum(side-1) ts + 2 (1-1/p) m tw",
                     .refusal = refuse_allreduce_by_lanes,
                     .cost = allreduce_by_axes_cost,
                     .build = [](Builder& builder, const Problem& problem, const Parameters&) {
                       allreduce_by_lanes(builder, problem, reduce_by_axes);
                     }});
}

}  // namespace tutti
