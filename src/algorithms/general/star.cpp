// Direct gather and scatter: the root exchanges one block with each rank, with `ports` of them at a
// time. In a gather it calls for each block with an empty message, so that long blocks do not
// overrun its link. Gatherv cannot: only the root knows how many segments a rank's block has.
//
// Cost:   ceil((p - 1) / ports) ts + (p - 1) m tw, and as many start-ups again for the calls.
// Wins:   on all but small blocks, as each block moves once.
// Serves: everything.
#include "algorithms/general/entries.hpp"
#include "algorithms/general/steps.hpp"

namespace tutti {
namespace {

int ports_in(const Problem& problem, const Parameters& parameters) {
  const int size = problem.rank_count();
  return problem.collective == Collective::gatherv ? size - 1 : ports_of(parameters, size);
}

bool calls_for_blocks(const Problem& problem, int ports) {
  return problem.collective == Collective::gather && ports < problem.rank_count() - 1;
}

void build_star_gather(Builder& builder, const Problem& problem, const Parameters& parameters) {
  const Subgroup& subgroup = builder.everyone();
  const int ports = ports_in(problem, parameters);
  const bool calls = calls_for_blocks(problem, ports);
  if (subgroup.me() != problem.root) {
    if (calls) {
      builder.receive(sent_by(subgroup, problem.root));
      builder.fence();
      builder.next_round((subgroup.behind(problem.root) - 1) / ports * 2 + 1);
    }
    builder.send(problem.root, builder.input());
    return;
  }
  for (int first = 1; first < subgroup.size(); first += ports) {
    const int end = std::min(first + ports, subgroup.size());
    builder.fence();
    for (int distance = first; calls && distance < end; ++distance) {
      builder.send(subgroup.ahead(distance));
    }
    for (int distance = first; distance < end; ++distance) {
      const int member = subgroup.ahead(distance);
      builder.receive(sent_by(subgroup, member), builder.output().cell(member));
    }
    builder.next_round(2);
  }
  builder.copy(builder.input(), builder.output().cell(subgroup.me()));
}

void build_star_scatter(Builder& builder, const Problem& problem, const Parameters& parameters) {
  const Subgroup& subgroup = builder.everyone();
  if (subgroup.me() != problem.root) {
    builder.receive(sent_by(subgroup, problem.root), builder.output());
    return;
  }
  in_pairwise_rounds(
      builder, subgroup, ports_in(problem, parameters),
      [&](int member) { builder.send(member, builder.input().cell(member)); }, [](int) {});
  builder.copy(builder.input().cell(subgroup.me()), builder.output());
}

Cost star_cost(const Problem& problem, const Parameters& parameters) {
  const int ports = ports_in(problem, parameters);
  Tally tally{*problem.layout};
  tally.star(ports);
  Cost total = tally.cost(1, 0, 1);
  for (Traffic& traffic : total.links) {
    traffic.rounds *= calls_for_blocks(problem, ports) ? 2 : 1;
  }
  return total;
}

}  // namespace

void add_star(Entries& entries) {
  using enum Collective;
  entries.push_back({gather, "direct", "the root calls for each rank's block in turn",
                     "2 ceil((p - 1) / ports) ts + (p - 1) m tw", takes_ports, port_variants,
                     nullptr, star_cost, build_star_gather});
  entries.push_back({gatherv,
                     "direct",
                     "each rank sends its block straight to the root",
                     "ts + (p - 1) m tw",
                     {},
                     nullptr,
                     nullptr,
                     star_cost,
                     build_star_gather});
  for (const Collective collective : {scatter, scatterv}) {
    entries.push_back({collective, "direct", "the root sends each rank its block",
                       "ceil((p - 1) / ports) ts + (p - 1) m tw", takes_ports, port_variants,
                       nullptr, star_cost, build_star_scatter});
  }
}

}  // namespace tutti
