// Prefix sums by doubling: in round i a rank sends what it knows to the rank 2**i places ahead.
// `doubling` sends the sum so far. `concatenate` sends the vectors themselves, and each rank adds
// them from left to right at the end, as the chain does.
//
// Cost:   lg p (ts + m tw); lg p ts + (p - 1) m tw when concatenating.
// Wins:   on short vectors.
// Serves: `concatenate` everything; `doubling` all but the reproducible order.
#include "algorithms/flat/steps.hpp"
#include "algorithms/patterns/variants.hpp"

namespace tutti {

void doubling_scan(Builder& builder, const Subgroup& subgroup, const Slice& own, const Slice& out) {
  Slice sum = own;
  for (int distance = 1; distance < subgroup.size(); distance *= 2) {
    if (subgroup.me() + distance < subgroup.size()) {
      builder.send(subgroup.rank(subgroup.me() + distance), sum);
    }
    if (subgroup.me() >= distance) {
      const Slice wider = subgroup.me() < 2 * distance ? out : builder.scratch_like(own);
      builder.receive_reduce(sent_by(subgroup, subgroup.me() - distance), Side::left, sum, wider);
      sum = wider;
    }
    builder.next_round();
  }
  builder.copy(sum, out);
}

void doubling_exscan(Builder& builder, const Subgroup& subgroup, const Slice& own,
                     const Slice& out) {
  Slice inclusive = own;
  for (int distance = 1; distance < subgroup.size(); distance *= 2) {
    if (subgroup.me() + distance < subgroup.size()) {
      builder.send(subgroup.rank(subgroup.me() + distance), inclusive);
    }
    if (subgroup.me() >= distance) {
      const Source source = sent_by(subgroup, subgroup.me() - distance);
      if (distance == 1) {
        builder.receive(source, out);
      } else {
        builder.receive_reduce(source, Side::left, out, out);
      }
      if (subgroup.me() + 2 * distance < subgroup.size()) {
        inclusive = builder.scratch_like(own);
        builder.reduce(out, own, inclusive);
      }
    }
    builder.next_round();
  }
}

namespace {

void build_doubling(Builder& builder, const Problem& problem, const Parameters& /*parameters*/) {
  (problem.collective == Collective::scan ? doubling_scan : doubling_exscan)(
      builder, builder.everyone(), builder.input(), builder.output());
}

void count_round(Meter& meter, int distance, int cells) {
  meter.message(
      [&](int rank) { return rank + distance < meter.size() ? rank + distance : Meter::nobody; },
      distance, cells);
  meter.end_round();
}

/// Among the ranks that receive equally often, the first one sends, and so reduces, the most.
int most_exscan_reductions(int size) {
  int most = 0;
  for (int rank = 1; rank < size; rank *= 2) {
    int reductions = -1;
    for (int distance = 1; distance <= rank; distance *= 2) {
      reductions += rank + 2 * distance < size ? 2 : 1;
    }
    most = std::max(most, reductions);
  }
  return most;
}

Cost cost_of_doubling(const Problem& problem, const Parameters& /*parameters*/) {
  Meter meter{*problem.layout, Spread::even};
  const int p = meter.size();
  for (int distance = 1; distance < p; distance *= 2) {
    count_round(meter, distance, 1);
  }
  return problem.collective == Collective::scan ? meter.cost(1, log_rounding_up(p), 1)
                                                : meter.cost(1, most_exscan_reductions(p), 0);
}

Refusal needs_free_grouping(const Problem& problem, const Parameters& /*parameters*/) {
  return problem.order == Order::tree ? "does not reduce in the reproducible order" : Refusal{};
}

void build_concatenate(Builder& builder, const Problem& problem, const Parameters& /*parameters*/) {
  const int me = builder.rank();
  const Slice vectors = builder.scratch_like(builder.input(), me + 1);
  const auto ending_at = [&](int last, int most) {
    const int count = std::min(most, last + 1);
    return vectors.part(last + 1 - count, count);
  };
  builder.copy(builder.input(), vectors.cell(me));
  for (int distance = 1; distance < problem.rank_count(); distance *= 2) {
    if (me + distance < problem.rank_count()) {
      builder.send(me + distance, ending_at(me, distance));
    }
    if (me >= distance) {
      builder.receive({me - distance}, ending_at(me - distance, distance));
    }
    builder.next_round();
  }
  const int operands = problem.collective == Collective::scan ? me + 1 : me;
  if (operands == 1) {
    builder.copy(vectors.cell(0), builder.output());
  }
  for (int nth = 1; nth < operands; ++nth) {
    builder.reduce(nth == 1 ? vectors.cell(0) : builder.output(), vectors.cell(nth),
                   builder.output());
  }
}

Cost cost_of_concatenate(const Problem& problem, const Parameters& /*parameters*/) {
  Meter meter{*problem.layout, Spread::growing};
  const int p = meter.size();
  for (int distance = 1; distance < p; distance *= 2) {
    count_round(meter, distance, std::min(distance, p - distance));
  }
  return meter.cost(1, problem.collective == Collective::scan ? p - 1 : p - 2, 2);
}

}  // namespace

void add_doubling(Entries& entries) {
  for (const Collective collective : {Collective::scan, Collective::exscan}) {
    entries.push_back({collective,
                       "doubling",
                       "partial sums move twice as far in each round",
                       "lg p (ts + m tw)",
                       {},
                       nullptr,
                       needs_free_grouping,
                       cost_of_doubling,
                       build_doubling});
    entries.push_back({collective,
                       "concatenate",
                       "each rank collects the vectors before it, then adds from left to right",
                       "lg p ts + (p - 1) m tw",
                       {},
                       nullptr,
                       nullptr,
                       cost_of_concatenate,
                       build_concatenate});
  }
}

}  // namespace tutti
