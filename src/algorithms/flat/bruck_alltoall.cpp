// All-to-all after Bruck et al. Each block's distance to its destination is written in base k. In
// round i, the blocks whose i-th digit is z move z k**i places on, in one message.
//
// Cost:   log_k p (ts + p (1 - 1/k) m tw), in (k - 1) log_k p messages.
// Wins:   on small blocks.
// Serves: everything.
#include "algorithms/flat/steps.hpp"
#include "algorithms/patterns/variants.hpp"

namespace tutti {
namespace {

/// For each round and each value of its digit: the distances that have it, as cells from 0 on.
/// The first of them is also how far they move.
std::vector<std::vector<Slice>> plan_moves(int size, int radix) {
  std::vector<std::vector<Slice>> rounds;
  for (long place = 1; place < size; place *= radix) {
    const auto run = static_cast<int>(place);
    const auto period = static_cast<int>(std::min<long>(size, place * radix));
    std::vector<Slice>& moves = rounds.emplace_back();
    for (int first = run; first < period; first += run) {
      const int cells = (size - first) / period * run + std::min(run, (size - first) % period);
      moves.push_back(cells <= run ? Slice{Buffer::scratch, first, cells}
                                   : Slice{Buffer::scratch, first, cells, run, period});
    }
  }
  return rounds;
}

void build_bruck_alltoall(Builder& builder, const Problem& problem, const Parameters& parameters) {
  const Subgroup& subgroup = builder.everyone();
  const int p = problem.rank_count();
  // The first scratch cells, so that a cell's index is its block's distance.
  const Slice held = builder.scratch(p);
  const int to_end = p - subgroup.me();
  builder.copy(builder.input().part(subgroup.me(), to_end), held.part(0, to_end));
  builder.copy(builder.input().part(0, subgroup.me()), held.part(to_end, subgroup.me()));
  for (const std::vector<Slice>& moves : plan_moves(p, radix_of(parameters, p))) {
    for (const Slice& move : moves) {
      // Packing frees the cells for what arrives, without waiting for the send.
      const Slice packed = builder.scratch(move.count);
      builder.copy(move, packed);
      builder.send(subgroup.ahead(move.first), packed);
    }
    for (const Slice& move : moves) {
      builder.receive(sent_by(subgroup, subgroup.behind(move.first)), move);
    }
    builder.next_round();
  }
  for (int distance = 0; distance < p; ++distance) {
    builder.copy(held.cell(distance), builder.output().cell(subgroup.behind(distance)));
  }
}

Cost bruck_alltoall_cost(const Problem& problem, const Parameters& parameters) {
  const int p = problem.rank_count();
  const int radix = radix_of(parameters, p);
  Meter meter{*problem.layout, Spread::even, radix};
  int copied = 2 * p;
  for (const std::vector<Slice>& moves : plan_moves(p, radix)) {
    for (const Slice& move : moves) {
      meter.shift(move.first, move.count);
      copied += move.count;
    }
    meter.end_round();
  }
  return meter.cost(1, 0, copied);
}

}  // namespace

void add_bruck_alltoall(Entries& entries) {
  entries.push_back({Collective::alltoall, "bruck",
                     "blocks travel together, by the base-k digits of their distance",
                     "log_k p (ts + p (1 - 1/k) m tw)", takes_radix, radix_variants, nullptr,
                     bruck_alltoall_cost, build_bruck_alltoall});
}

}  // namespace tutti
