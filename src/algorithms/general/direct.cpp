// Direct reduction: each rank sends every block straight to its owner, `ports` at a time, and the
// owner reduces all operands in the order asked for. All-reduce then shares the results likewise,
// or with one port round a ring. In a reduce the root owns no chunk, so no link carries more than
// the vector once each way.
//
// Cost:   ceil((p - 1) / ports) ts + (p - 1) m tw for blocks of m bytes. The same on p chunks,
//         twice, for all-reduce; long reduces tend to m tw.
// Wins:   on long data that must stay in order, at the ring's cost; on medium data on few ranks.
// Serves: everything.
#include "algorithms/general/entries.hpp"
#include "algorithms/general/steps.hpp"

namespace tutti {
namespace {

/// The `chunk`-th cell of each part.
Slice chunk_of_parts(const Slice& parts, int chunk, int chunks) {
  return parts.count == chunks ? parts.cell(chunk)
                               : parts.strided(chunk, parts.count / chunks, 1, chunks);
}

}  // namespace

void direct_reduce_scatter(Builder& builder, const Subgroup& subgroup, const Grouping& grouping,
                           int ports, const BlockOf& own, const Slice& out) {
  const Slice kept = own(subgroup.me());
  const Slice model = leading(kept, out.count);
  std::vector<Term> terms(static_cast<std::size_t>(subgroup.size()));
  terms[static_cast<std::size_t>(subgroup.me())] = {{subgroup.me(), subgroup.me() + 1}, kept};
  const auto send = [&](int member) {
    if (const Slice block = own(member); block.count > 0) {
      builder.send(subgroup.rank(member), block);
    }
  };
  const auto receive = [&](int member) {
    if (kept.count > 0) {
      const Span members{member, member + 1};
      const Slice landing = builder.scratch_like(model, grouping.part_count(members));
      builder.receive(sent_by(subgroup, member), landing);
      terms[static_cast<std::size_t>(member)] = {members, landing};
    }
  };
  in_pairwise_rounds(builder, subgroup, ports, send, receive);
  if (kept.count > 0) {
    grouping.combine(builder, terms, model, out);
  }
}

void direct_allreduce(Builder& builder, const Subgroup& subgroup, const Grouping& grouping,
                      int ports, const Slice& own, const Slice& out) {
  const Slice result = out.cell(subgroup.me());
  direct_reduce_scatter(
      builder, subgroup, grouping, ports,
      [&](int member) { return chunk_of_parts(own, member, subgroup.size()); }, result);
  if (ports == 1) {
    ring_allgather(builder, subgroup, result, [&](int member) { return out.cell(member); });
    return;
  }
  in_pairwise_rounds(
      builder, subgroup, ports, [&](int member) { builder.send(subgroup.rank(member), result); },
      [&](int member) { builder.receive(sent_by(subgroup, member), out.cell(member)); });
}

void direct_reduce(Builder& builder, const Subgroup& subgroup, const Grouping& grouping, int ports,
                   int root, const Slice& own, const Slice& out) {
  const auto chunk_of = [&](int member) { return member > root ? member - 1 : member; };
  const BlockOf block_of = [&](int member) {
    return member == root ? Slice{} : chunk_of_parts(own, chunk_of(member), subgroup.size() - 1);
  };
  const bool is_root = subgroup.me() == root;
  const Slice result = is_root ? Slice{} : builder.scratch_like(own.cell(chunk_of(subgroup.me())));
  direct_reduce_scatter(builder, subgroup, grouping, ports, block_of, result);
  if (!is_root) {
    builder.send(subgroup.rank(root), result);
  }
  for (int distance = 1; is_root && distance < subgroup.size(); ++distance) {
    const int member = subgroup.ahead(distance);
    builder.receive(sent_by(subgroup, member), out.cell(chunk_of(member)));
  }
  builder.next_round();
}

namespace {

int chunks_in(const Problem& problem) {
  if (problem.collective == Collective::reduce) {
    return problem.rank_count() - 1;
  }
  return problem.collective == Collective::allreduce ? problem.rank_count() : 1;
}

void build_direct_exchange(Builder& builder, const Problem& problem, const Parameters& parameters) {
  const Subgroup& subgroup = builder.everyone();
  const Grouping grouping{problem};
  const int ports = ports_of(parameters, subgroup.size());
  if (is_vector(problem.collective)) {
    builder.split(chunks_in(problem));
  }
  const Slice in = builder.input();
  if (problem.collective == Collective::allreduce) {
    direct_allreduce(builder, subgroup, grouping, ports, in, builder.output());
  } else if (problem.collective == Collective::reduce) {
    direct_reduce(builder, subgroup, grouping, ports, problem.root, in, builder.output());
  } else {
    direct_reduce_scatter(builder, subgroup, grouping, ports, cells_by_rank(subgroup, in),
                          builder.output());
  }
}

Cost direct_exchange_cost(const Problem& problem, const Parameters& parameters) {
  Tally tally{*problem.layout, Spread::all_pairs};
  const int p = tally.size();
  const int ports = ports_of(parameters, p);
  tally.all_pairs(ports);
  Cost total = tally.cost(chunks_in(problem), p - 1, 0);
  total.are_chunks_alike = true;
  if (problem.collective == Collective::allreduce && ports == 1) {
    Tally ring{*problem.layout, Spread::neighbours};
    ring.shift(1, 1);
    ring.end_round(p - 1);
    total += ring.cost(1, 0, 0);
  } else if (problem.collective == Collective::allreduce) {
    total += tally.cost(1, 0, 0);
  }
  if (problem.collective == Collective::reduce) {
    // The results take the place of the messages that the root does not get at first.
    Tally gathering{*problem.layout};
    gathering.star(p - 1);
    Cost results = gathering.cost(1, 0, 0);
    for (Traffic& traffic : results.links) {
      traffic.messages = traffic.busiest = 0;
    }
    total += results;
  }
  return total;
}

}  // namespace

void add_direct(Entries& entries) {
  using enum Collective;
  entries.push_back({allreduce, "direct", "each chunk is reduced by its owner, who sends it to all",
                     "2 ceil((p - 1) / ports) ts + 2 (1 - 1/p) m tw", takes_ports, port_variants,
                     nullptr, direct_exchange_cost, build_direct_exchange});
  entries.push_back({reduce, "direct",
                     "each chunk is reduced by its owner, who sends it to the root",
                     "(ceil((p - 1) / ports) + 1) ts + (1 + 1/S) m tw, in S segments", takes_ports,
                     port_variants, nullptr, direct_exchange_cost, build_direct_exchange});
  for (const Collective collective : {reduce_scatter, reduce_scatter_block}) {
    entries.push_back({collective, "direct", "each block goes straight to its owner, who reduces",
                       "ceil((p - 1) / ports) ts + (p - 1) m tw", takes_ports, port_variants,
                       nullptr, direct_exchange_cost, build_direct_exchange});
  }
}

}  // namespace tutti
