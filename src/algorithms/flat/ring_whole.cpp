// All-reduce by passing whole vectors round a ring, after an exercise of Grama, Gupta, Karypis and
// Kumar. `ring-gather` keeps all p and reduces them in order. `ring-add` adds each as it arrives,
// so every rank adds in an order of its own.
//
// Cost:   (p - 1)(ts + m tw), and (p - 1) m tc.
// Wins:   on two or three ranks at most; they are the baseline for the others.
// Serves: `ring-gather` everything; `ring-add` only ops whose result no order can change.
#include "algorithms/flat/steps.hpp"
#include "algorithms/patterns/variants.hpp"

namespace tutti {
namespace {

/// Returns where each rank's vector is.
BlockOf circulate(Builder& builder) {
  const Subgroup& subgroup = builder.everyone();
  const Slice arrivals = builder.scratch_like(builder.input(), subgroup.size() - 1);
  BlockOf vector_of = [&subgroup, arrivals, own = builder.input()](int member) {
    return member == subgroup.me() ? own : arrivals.cell(subgroup.behind(member + 1));
  };
  ring_allgather(builder, subgroup, builder.input(), vector_of);
  return vector_of;
}

void build_whole_ring_gather(Builder& builder, const Problem& problem,
                             const Parameters& /*parameters*/) {
  const BlockOf vector_of = circulate(builder);
  std::vector<Term> terms;
  terms.reserve(static_cast<std::size_t>(problem.rank_count()));
  for (int rank = 0; rank < problem.rank_count(); ++rank) {
    terms.push_back({{rank, rank + 1}, vector_of(rank)});
  }
  Grouping{problem}.combine(builder, terms, builder.input(), builder.output());
}

void build_add(Builder& builder, const Problem& problem, const Parameters& /*parameters*/) {
  const BlockOf vector_of = circulate(builder);
  for (int distance = 1; distance < problem.rank_count(); ++distance) {
    builder.reduce(vector_of(builder.everyone().behind(distance)),
                   distance == 1 ? builder.input() : builder.output(), builder.output());
  }
}

Cost whole_ring_cost(const Problem& problem, const Parameters& /*parameters*/) {
  Meter meter{*problem.layout, Spread::neighbours};
  meter.shift(1, 1);
  meter.end_round(meter.size() - 1);
  return meter.cost(1, meter.size() - 1, 0);
}

Cost ring_gather_cost(const Problem& problem, const Parameters& parameters) {
  Cost cost = whole_ring_cost(problem, parameters);
  cost.keeps_layout_order = Grouping{problem}.keeps_layout_order();
  return cost;
}

Refusal needs_exact(const Problem& problem, const Parameters& /*parameters*/) {
  return problem.order == Order::any
             ? Refusal{}
             : "would give each rank other bits; ring-gather sends the same messages";
}

}  // namespace

void add_ring_whole(Entries& entries) {
  entries.push_back({Collective::allreduce,
                     "ring-add",
                     "whole vectors go round a ring and are added as they arrive",
                     "(p - 1)(ts + m tw)",
                     {},
                     nullptr,
                     needs_exact,
                     whole_ring_cost,
                     build_add});
  entries.back().substitute = "ring-gather";
  entries.push_back({Collective::allreduce,
                     "ring-gather",
                     "whole vectors go round a ring, then each rank reduces them in order",
                     "(p - 1)(ts + m tw)",
                     {},
                     nullptr,
                     nullptr,
                     ring_gather_cost,
                     build_whole_ring_gather});
}

}  // namespace tutti
