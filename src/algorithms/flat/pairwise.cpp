// Pairwise exchange: in step s a rank sends to the rank s places ahead and receives from the one
// s places behind. `ports` steps run at once.
//
// Cost:   ceil((p - 1) / ports) ts + (p - 1) m tw.
// Wins:   all-to-all of all but small blocks, as each block moves once; all-gather on few ranks.
// Serves: everything.
#include "algorithms/flat/steps.hpp"
#include "algorithms/patterns/exchange.hpp"
#include "algorithms/patterns/variants.hpp"

namespace tutti {
namespace {

void build_pairwise(Builder& builder, const Problem& /*problem*/, const Parameters& parameters) {
  const Subgroup& subgroup = builder.everyone();
  in_pairwise_rounds(
      builder, subgroup, ports_of(parameters, subgroup.size()),
      [&](int member) { builder.send(member, builder.input()); },
      [&](int member) {
        builder.receive(sent_by(subgroup, member), builder.output().cell(member));
      });
  builder.copy(builder.input(), builder.output().cell(subgroup.me()));
}

Cost pairwise_cost(const Problem& problem, const Parameters& parameters) {
  Meter meter{*problem.layout, Spread::all_pairs};
  meter.all_pairs(ports_of(parameters, meter.size()));
  return meter.cost(1, 0, 1);
}

}  // namespace

void add_pairwise(Entries& entries) {
  using enum Collective;
  for (const Collective collective : {alltoall, alltoallv, allgather, allgatherv}) {
    entries.push_back({collective, "pairwise", "each block goes straight to its destination",
                       "ceil((p - 1) / ports) ts + (p - 1) m tw", takes_ports, port_variants,
                       nullptr, pairwise_cost, build_pairwise});
    if (can_be_exchange(collective)) {
      entries.back() = as_exchange(entries.back());
    }
  }
}

}  // namespace tutti
