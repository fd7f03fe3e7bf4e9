// Rabenseifner's all-reduce: reduce-scatter by recursive halving, then all-gather by recursive
// doubling. The longest messages go to the nearest ranks. Beyond a power of two, the first ranks
// pair up before and after.
//
// Cost:   2 lg p ts + 2 (1 - 1/p) m tw, and 2 (ts + m tw) more with pairs.
// Wins:   on medium and long vectors, where the network has full bisection bandwidth.
// Serves: any p and op; the reproducible order if p is a power of two.
#include <bit>

#include "algorithms/general/entries.hpp"
#include "algorithms/general/steps.hpp"

namespace tutti {
namespace {

int seats_for(int size) { return static_cast<int>(std::bit_floor(static_cast<unsigned>(size))); }

/// The subgroup's size is a power of two, and the slices have a cell for each member.
void halve_and_double(Builder& builder, const Subgroup& subgroup, const Slice& own,
                      const Slice& out) {
  Slice partial = own;
  int first = 0;
  for (int bit = 1; bit < subgroup.size(); bit *= 2) {
    const int half = partial.count / 2;
    const bool is_upper = (subgroup.me() & bit) != 0;
    const Slice kept = partial.part(is_upper ? half : 0, half);
    builder.send(subgroup.rank(subgroup.me() ^ bit), partial.part(is_upper ? 0 : half, half));
    first += is_upper ? half : 0;
    partial = half == 1 ? out.cell(first) : bit == 1 ? builder.scratch_like(kept) : kept;
    builder.receive_reduce(sent_by(subgroup, subgroup.me() ^ bit),
                           is_upper ? Side::left : Side::right, kept, partial);
    builder.next_round();
  }
  for (int cells = 1; cells < subgroup.size(); cells *= 2) {
    const int partner = subgroup.me() ^ (subgroup.size() / 2 / cells);
    builder.send(subgroup.rank(partner), out.part(first, cells));
    builder.receive(sent_by(subgroup, partner), out.part(first ^ cells, cells));
    first &= ~cells;
    builder.next_round();
  }
}

void build_rabenseifner(Builder& builder, const Problem& problem,
                        const Parameters& /*parameters*/) {
  const int seats = seats_for(problem.rank_count());
  const Pairs pairs{problem.rank_count() - seats};
  const int me = builder.rank();
  builder.split(seats);
  if (pairs.sits_out(me)) {
    builder.send(me - 1, builder.input());
    builder.receive({me - 1}, builder.output());
    return;
  }
  Slice own = builder.input();
  if (pairs.includes(me)) {
    own = builder.scratch_like(own);
    builder.receive_reduce({me + 1}, Side::right, builder.input(), own);
  }
  builder.next_round();
  std::vector<int> seated(static_cast<std::size_t>(seats));
  for (int seat = 0; seat < seats; ++seat) {
    seated[static_cast<std::size_t>(seat)] = pairs.member_at(seat);
  }
  halve_and_double(builder, {std::move(seated), pairs.seat_of(me)}, own, builder.output());
  if (pairs.includes(me)) {
    builder.send(me + 1, builder.output());
  }
}

Cost rabenseifner_cost(const Problem& problem, const Parameters& /*parameters*/) {
  Tally tally{*problem.layout, Spread::shrinking};
  const int seats = seats_for(tally.size());
  const Pairs pairs{tally.size() - seats};
  for (int bit = 1; bit < seats; bit *= 2) {
    const auto partner = [&](int rank) {
      return pairs.sits_out(rank) ? Tally::nobody : pairs.member_at(pairs.seat_of(rank) ^ bit);
    };
    const int cells = seats / 2 / bit;
    tally.message(partner, bit, cells);
    tally.end_round(2);
  }
  Cost total = tally.cost(seats, seats - 1, 0) += pairs.cost(*problem.layout, seats);
  total.are_chunks_alike = true;
  return total;
}

Refusal rabenseifner_refusal(const Problem& problem, const Parameters& /*parameters*/) {
  return problem.order == Order::tree && seats_for(problem.rank_count()) != problem.rank_count()
             ? "reduces in the reproducible order only on a power of two of ranks"
             : Refusal{};
}

}  // namespace

void add_rabenseifner(Entries& entries) {
  entries.push_back({Collective::allreduce,
                     "rabenseifner",
                     "reduce-scatter by halving, then all-gather by doubling",
                     "2 lg p ts + 2 (1 - 1/p) m tw",
                     {},
                     nullptr,
                     rabenseifner_refusal,
                     rabenseifner_cost,
                     build_rabenseifner});
}

}  // namespace tutti
