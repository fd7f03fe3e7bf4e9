// Circulant reduce-scatter, after Träff. A rank holds partial results for the blocks from its own
// on. In each round it sends the farther half of them away and adds what arrives to the nearer
// half. All-reduce follows it with Bruck's all-gather, and reduce with a binomial gather.
//
// Cost:   lg p ts + (p - 1) m tw for blocks of m bytes; 2 lg p ts + 2 (1 - 1/p) m tw for a vector.
// Wins:   on medium sizes, above all where p is no power of two.
// Serves: any p; commutative ops.
#include "algorithms/flat/steps.hpp"
#include "algorithms/patterns/variants.hpp"

namespace tutti {
namespace {

void circulant_reduce_scatter(Builder& builder, const Subgroup& subgroup, const Slice& in,
                              const Slice& out) {
  const Slice partial = rotated_scratch(builder, in, subgroup.me());
  const int to_end = subgroup.size() - subgroup.me();
  builder.copy(in.part(subgroup.me(), to_end), partial.part(0, to_end));
  builder.copy(in.part(0, subgroup.me()), partial.part(to_end, subgroup.me()));
  for (int held = subgroup.size(); held > 1;) {
    const int skip = divide_rounding_up(held, 2);
    const Slice nearer = partial.part(0, held - skip);
    builder.send(subgroup.rank(subgroup.ahead(skip)), partial.part(skip, held - skip));
    builder.receive_reduce(sent_by(subgroup, subgroup.behind(skip)), Side::left, nearer,
                           skip == 1 ? out : nearer);
    builder.next_round();
    held = skip;
  }
}

void build_circulant(Builder& builder, const Problem& problem, const Parameters& /*parameters*/) {
  const Subgroup& subgroup = builder.everyone();
  if (!is_vector(problem.collective)) {
    circulant_reduce_scatter(builder, subgroup, builder.input(), builder.output());
    return;
  }
  builder.split(subgroup.size());
  const Slice own = builder.scratch_like(builder.input().cell(subgroup.me()));
  circulant_reduce_scatter(builder, subgroup, builder.input(), own);
  if (problem.collective == Collective::allreduce) {
    bruck_allgather(builder, subgroup, 2, own, builder.output());
  } else {
    tree_gather(builder, subgroup, {2, problem.root}, own,
                subgroup.me() == problem.root ? builder.output() : builder.input());
  }
}

Cost circulant_cost(const Problem& problem, const Parameters& /*parameters*/) {
  Meter meter{*problem.layout, Spread::growing};
  const int p = meter.size();
  for (int held = p; held > 1;) {
    const int skip = divide_rounding_up(held, 2);
    meter.shift(skip, held - skip);
    meter.end_round();
    held = skip;
  }
  if (problem.collective == Collective::allreduce) {
    count_bruck_allgather(meter, 2);
    return meter.cost(p, p - 1, 2 * p + 1);
  }
  if (problem.collective == Collective::reduce) {
    count_tree(meter, 2, true);
    return meter.cost(p, p - 1, p + 1);
  }
  return meter.cost(1, p - 1, p);
}

}  // namespace

void add_circulant(Entries& entries) {
  using enum Collective;
  constexpr std::string_view on_a_vector = "2 lg p ts + 2 (1 - 1/p) m tw";
  entries.push_back({allreduce,
                     "circulant",
                     "reduce-scatter with halving skips, then all-gather; for any p",
                     on_a_vector,
                     {},
                     nullptr,
                     needs_commutative,
                     circulant_cost,
                     build_circulant});
  entries.push_back({reduce,
                     "circulant",
                     "reduce-scatter with halving skips, then gather",
                     on_a_vector,
                     {},
                     nullptr,
                     needs_commutative,
                     circulant_cost,
                     build_circulant});
  for (const Collective collective : {reduce_scatter, reduce_scatter_block}) {
    entries.push_back({collective,
                       "circulant",
                       "half of the blocks move on in each round; for any p",
                       "lg p ts + (p - 1) m tw",
                       {},
                       nullptr,
                       needs_commutative,
                       circulant_cost,
                       build_circulant});
  }
}

}  // namespace tutti
