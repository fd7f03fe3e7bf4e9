// Ring: in each round a rank passes one block to the next. All-gather passes on what it last
// received, and reduce-scatter first adds its own data. All-reduce is the two in turn, on p chunks.
//
// Cost:   (p - 1)(ts + m tw) for blocks of m bytes; 2 (p - 1)(ts + m tw / p) for all-reduce.
// Wins:   on long data, with one flow on each link. The ring visits the hosts in turn, so each byte
//         enters a host once wherever the ranks lie.
// Serves: any p; commutative ops.
#include "algorithms/flat/steps.hpp"
#include "algorithms/patterns/variants.hpp"

namespace tutti {

Subgroup everyone_by_host(const Layout& layout, int own_rank) {
  std::vector<int> ranks;
  ranks.reserve(static_cast<std::size_t>(layout.rank_count()));
  for (int host = 0; host < layout.host_count(); ++host) {
    ranks.insert(ranks.end(), layout.ranks_on_host(host).begin(), layout.ranks_on_host(host).end());
  }
  const auto me = static_cast<int>(std::ranges::find(ranks, own_rank) - ranks.begin());
  return {std::move(ranks), me};
}

void ring_allgather(Builder& builder, const Subgroup& subgroup, const Slice& own,
                    const BlockOf& out) {
  for (int round = 0; round < subgroup.size() - 1; ++round) {
    builder.send(subgroup.rank(subgroup.ahead(1)), round == 0 ? own : out(subgroup.behind(round)));
    builder.receive(sent_by(subgroup, subgroup.behind(1)), out(subgroup.behind(round + 1)));
    builder.next_round();
  }
  builder.copy(own, out(subgroup.me()));
}

namespace {

void ring_reduce_scatter(Builder& builder, const Subgroup& subgroup, const BlockOf& in,
                         const Slice& out) {
  Slice partial = in(subgroup.behind(1));
  for (int round = 0; round < subgroup.size() - 1; ++round) {
    builder.send(subgroup.rank(subgroup.ahead(1)), partial);
    const int owner = subgroup.behind(round + 2);
    partial = owner == subgroup.me() ? out : builder.scratch_like(in(owner));
    builder.receive_reduce(sent_by(subgroup, subgroup.behind(1)), Side::left, in(owner), partial);
    builder.next_round();
  }
}

void build_ring(Builder& builder, const Problem& problem, const Parameters& /*parameters*/) {
  const Subgroup subgroup = everyone_by_host(*problem.layout, builder.rank());
  if (problem.collective == Collective::allreduce) {
    builder.split(subgroup.size());
    const Slice own = builder.output().cell(builder.rank());
    ring_reduce_scatter(builder, subgroup, cells_by_rank(subgroup, builder.input()), own);
    ring_allgather(builder, subgroup, own, cells_by_rank(subgroup, builder.output()));
  } else if (reduces(problem.collective)) {
    ring_reduce_scatter(builder, subgroup, cells_by_rank(subgroup, builder.input()),
                        builder.output());
  } else {
    ring_allgather(builder, subgroup, builder.input(), cells_by_rank(subgroup, builder.output()));
  }
}

Cost ring_cost(const Problem& problem, const Parameters& /*parameters*/) {
  const int p = problem.rank_count();
  const bool is_allreduce = problem.collective == Collective::allreduce;
  Meter meter{*problem.layout, Spread::neighbours};
  meter.ring((is_allreduce ? 2 : 1) * (p - 1));
  return reduces(problem.collective) ? meter.cost(is_allreduce ? p : 1, p - 1, 0)
                                     : meter.cost(1, 0, 1);
}

}  // namespace

void add_ring(Entries& entries) {
  using enum Collective;
  entries.push_back({allreduce,
                     "ring",
                     "reduce-scatter, then all-gather, round a ring",
                     "2 (p - 1)(ts + m tw / p)",
                     {},
                     nullptr,
                     needs_commutative,
                     ring_cost,
                     build_ring});
  for (const Collective collective : {allgather, allgatherv}) {
    entries.push_back({collective,
                       "ring",
                       "each rank passes on the block that it last received",
                       "(p - 1)(ts + m tw)",
                       {},
                       nullptr,
                       nullptr,
                       ring_cost,
                       build_ring});
  }
  for (const Collective collective : {reduce_scatter, reduce_scatter_block}) {
    entries.push_back({collective,
                       "ring",
                       "each rank adds to a block and passes it on",
                       "(p - 1)(ts + m tw)",
                       {},
                       nullptr,
                       needs_commutative,
                       ring_cost,
                       build_ring});
  }
}

}  // namespace tutti
