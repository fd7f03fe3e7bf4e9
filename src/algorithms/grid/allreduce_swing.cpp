// All-reduce by recursive halving and doubling between partners that swing to and fro round each
// axis, after De Sensi and others. Even nodes pair at offsets 1, -1, 3, -5, 11, ...
// and odd ones at the negatives, which is a third less far than 1, 2, 4, 8, 16. The axes take
// turns, so that messages are short by the time that they go far.
//
// Cost:   2 lg p ts + 2 (1 - 1/p) m tw, and a little more for the channels that late rounds share.
// Wins:   on medium and long vectors on a torus.
// Serves: commutative ops where every side is a power of two, with any number of ranks on each
// host.
#include <bit>

#include "algorithms/grid/lanes_allreduce.hpp"

namespace tutti {
namespace {

/// One halving: the `level`-th along an axis.
struct Swing {
  int axis;
  int level;
  int extent;

  static int offset(int level) { return level == 0 ? 1 : 1 - 2 * offset(level - 1); }

  [[nodiscard]] int partner_of(int node) const {
    return wrapped(node % 2 == 0 ? node + offset(level) : node - offset(level), extent);
  }

  /// Which half of its chunks a node keeps. The nodes that later levels join must agree: they are
  /// the even ones that are 2^(level + 2) apart, and their odd partners at the next level.
  [[nodiscard]] int half_kept_by(int node) const {
    if (2 << level == extent) {
      return node % 2;
    }
    const int even = node % 2 == 0 ? node : Swing{axis, level + 1, extent}.partner_of(node);
    return even >> (level + 1) & 1;
  }
};

std::vector<Swing> swings_of(const Lattice& lattice) {
  std::vector<Swing> swings;
  for (int level = 0; 1 << level < lattice.node_count(); ++level) {
    for (int axis = 0; axis < lattice.axis_count(); ++axis) {
      if (1 << level < lattice.extent(axis)) {
        swings.push_back({axis, level, lattice.extent(axis)});
      }
    }
  }
  return swings;
}

void reduce_by(std::span<const Swing> swings, Builder& builder, const Seat& seat, const Slice& own,
               const Slice& result) {
  if (swings.empty()) {
    return;
  }
  const Swing& swing = swings.front();
  const int node = seat.coordinate(swing.axis);
  const int partner = seat.rank_along(swing.axis, swing.partner_of(node));
  const int half = own.count / 2;
  const int kept = swing.half_kept_by(node) * half;
  const int given = half - kept;

  builder.send(partner, own.part(given, half));
  builder.receive_reduce({partner}, Side::left, own.part(kept, half), result.part(kept, half));
  builder.next_round();
  reduce_by(swings.subspan(1), builder, seat, result.part(kept, half), result.part(kept, half));
  builder.send(partner, result.part(kept, half));
  builder.receive({partner}, result.part(given, half));
  builder.next_round();
}

void swing_across_nodes(Builder& builder, const Seat& seat, const Slice& own, const Slice& result) {
  reduce_by(swings_of(seat.lattice()), builder, seat, own, result);
}

Cost swing_cost(const Problem& problem, const Parameters& /*parameters*/) {
  const Lattice lattice = lattice_of(problem);
  Meter meter{lattice.layout()};
  double cells = lattice.node_count();
  for (const Swing& swing : swings_of(lattice)) {
    cells /= 2;
    const auto partner_of = [&](int node) { return swing.partner_of(node); };
    lattice.send(meter, swing.axis, partner_of, cells);
    lattice.route(meter, swing.axis, partner_of, cells);
    meter.end_round(2);
  }
  return cost_by_lanes(lattice, meter);
}

Refusal swing_refusal(const Problem& problem, const Parameters& parameters) {
  if (const Refusal refusal = refuse_allreduce_by_lanes(problem, parameters); !refusal.empty()) {
    return refusal;
  }
  return std::has_single_bit(static_cast<unsigned>(lattice_of(problem).node_count()))
             ? Refusal{}
             : "needs sides that are powers of two";
}

}  // namespace

void add_allreduce_swing(Entries& entries) {
  entries.push_back(
      {.collective = Collective::allreduce,
       .name = "swing",
       .description = "on a torus: halving and doubling between partners that stay close",
       .formula = "2 lg p ts + 2 (1-1/p) m tw",
       .refusal = swing_refusal,
       .cost = swing_cost,
       .build = [](Builder& builder, const Problem& problem, const Parameters&) {
         allreduce_by_lanes(builder, problem, swing_across_nodes);
       }});
}

}  // namespace tutti
