// Chain: each rank passes the vector to the next, and adds its own data first if the collective
// reduces. Segments follow each other down the chain, so all links are busy at once.
//
// Cost:   (S + p - 2)(ts + m tw / S) in S segments, which tends to m tw.
// Wins:   on long vectors. Broadcast and reduce visit the hosts in turn, wherever the ranks lie.
// Serves: everything, but reduce needs a commutative op, as its chain must end at the root.
#include "algorithms/flat/steps.hpp"
#include "algorithms/patterns/variants.hpp"

namespace tutti {
namespace {

/// Where a member stands in a chain over a subgroup that starts at member `head`.
struct Stop {
  Stop(const Subgroup& subgroup, int head)
      : position(subgroup.behind(head)),
        is_last(position == subgroup.size() - 1),
        previous(sent_by(subgroup, subgroup.behind(1))),
        next_rank(subgroup.rank(subgroup.ahead(1))) {}

  int position;
  bool is_last;
  Source previous;
  int next_rank;
};

void pass_on(Builder& builder, const Stop& stop, const Slice& data) {
  builder.next_round(stop.position);
  if (!stop.is_last) {
    builder.send(stop.next_rank, data);
  }
}

/// Returns where the sum up to this member is: in `out`, except at the head.
Slice add_and_pass_on(Builder& builder, const Stop& stop, const Slice& out) {
  const Slice sum = stop.position == 0 ? builder.input() : out;
  if (stop.position > 0) {
    builder.receive_reduce(stop.previous, Side::left, builder.input(), out);
  }
  pass_on(builder, stop, sum);
  return sum;
}

Stop stop_after_root(const Builder& builder, const Problem& problem, int head_distance) {
  const Subgroup subgroup = everyone_by_host(*problem.layout, builder.rank());
  int root = 0;
  while (subgroup.rank(root) != problem.root) {
    ++root;
  }
  return {subgroup, root + head_distance};
}

void build_chain_bcast(Builder& builder, const Problem& problem, const Parameters& /*parameters*/) {
  const Stop stop = stop_after_root(builder, problem, 0);
  if (stop.position > 0) {
    builder.receive(stop.previous, builder.output());
  }
  pass_on(builder, stop, stop.position > 0 ? builder.output() : builder.input());
}

void build_chain_reduce(Builder& builder, const Problem& problem,
                        const Parameters& /*parameters*/) {
  const Stop stop = stop_after_root(builder, problem, 1);
  add_and_pass_on(builder, stop,
                  stop.is_last ? builder.output() : builder.scratch_like(builder.input()));
}

void build_chain_scan(Builder& builder, const Problem& /*problem*/,
                      const Parameters& /*parameters*/) {
  const Slice sum = add_and_pass_on(builder, {builder.everyone(), 0}, builder.output());
  builder.copy(sum, builder.output());
}

void build_chain_exscan(Builder& builder, const Problem& /*problem*/,
                        const Parameters& /*parameters*/) {
  const Stop stop{builder.everyone(), 0};
  Slice sum = builder.input();
  if (stop.position > 0) {
    builder.receive(stop.previous, builder.output());
  }
  if (stop.position > 0 && !stop.is_last) {
    sum = builder.scratch_like(builder.input());
    builder.reduce(builder.output(), builder.input(), sum);
  }
  pass_on(builder, stop, sum);
}

Cost chain_cost(const Problem& problem, const Parameters& /*parameters*/) {
  using enum Collective;
  Meter meter{*problem.layout};
  meter.chain(is_rooted(problem.collective));
  const bool adds = problem.collective == exscan ? meter.size() > 2 : problem.collective != bcast;
  return meter.cost(1, adds ? 1 : 0, problem.collective == scan ? 1 : 0);
}

}  // namespace

void add_chain(Entries& entries) {
  using enum Collective;
  constexpr std::string_view formula = "(S + p - 2)(ts + m tw / S), in S segments";
  constexpr std::string_view adding = "each rank adds to a segment and passes it down a chain";
  entries.push_back({bcast,
                     "chain",
                     "each rank passes a segment down a chain as it arrives",
                     formula,
                     {},
                     nullptr,
                     nullptr,
                     chain_cost,
                     build_chain_bcast});
  entries.push_back({reduce,
                     "chain",
                     adding,
                     formula,
                     {},
                     nullptr,
                     needs_commutative,
                     chain_cost,
                     build_chain_reduce});
  entries.push_back(
      {scan, "chain", adding, formula, {}, nullptr, nullptr, chain_cost, build_chain_scan});
  entries.push_back(
      {exscan, "chain", adding, formula, {}, nullptr, nullptr, chain_cost, build_chain_exscan});
}

}  // namespace tutti
