// Direct reduction: each rank sends every block straight to its owner, `ports` at a time, and the
// owner reduces all operands in the order asked for. All-reduce then shares the results likewise,
// or with one port round a ring. In a reduce the root owns no chunk, so no link carries more than
// the vector once each way.
//
// Cost:   ceil((p - 1) / ports) ts + (p - 1) m tw for blocks of m bytes. The same on p chunks,
//         twice, for all-reduce; long reduces tend to m tw.
// Wins:   on long data that must stay in order, at the ring's cost; on medium data on few ranks.
// Serves: everything.
#include "algorithms/flat/steps.hpp"
#include "algorithms/patterns/variants.hpp"

namespace tutti {
namespace {

/// The cells from `first` up to `end` of each part, of which each has `part_cells`.
Slice of_each_part(const Slice& parts, int first, int end, int part_cells) {
  return parts.count == part_cells ? parts.part(first, end - first)
                                   : parts.strided(first, parts.count / part_cells * (end - first),
                                                   end - first, part_cells);
}

Slice chunk_of_parts(const Slice& parts, int chunk, int chunks) {
  return of_each_part(parts, chunk, chunk + 1, chunks);
}

/// `own` gives no cells for a member that has no block.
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

int chunks_in(const Problem& problem) {
  if (problem.collective == Collective::reduce) {
    return problem.rank_count() - 1;
  }
  return problem.collective == Collective::allreduce ? problem.rank_count() : 1;
}

void reduce_directly(Builder& builder, const Problem& problem, const Parameters& parameters,
                     const Partials& partials) {
  const Subgroup& subgroup = partials.members;
  const Grouping& grouping = partials.grouping;
  const int ports = ports_of(parameters, subgroup.size());
  const auto block_of = [&, &starts = partials.starts](int member) {
    const auto index = static_cast<std::size_t>(member);
    return starts.empty()
               ? chunk_of_parts(partials.own, member, subgroup.size())
               : of_each_part(partials.own, starts[index], starts[index + 1], starts.back());
  };
  if (problem.collective == Collective::allreduce) {
    direct_allreduce(builder, subgroup, grouping, ports, partials.own, partials.out);
  } else if (problem.collective == Collective::reduce) {
    direct_reduce(builder, subgroup, grouping, ports, problem.root, partials.own, partials.out);
  } else {
    direct_reduce_scatter(builder, subgroup, grouping, ports, block_of, partials.out);
  }
}

void build_direct_exchange(Builder& builder, const Problem& problem, const Parameters& parameters) {
  if (is_vector(problem.collective)) {
    builder.split(chunks_in(problem));
  }
  reduce_directly(builder, problem, parameters,
                  {builder.everyone(), Grouping{problem}, builder.input(), builder.output()});
}

Cost direct_exchange_cost(const Problem& problem, const Parameters& parameters) {
  Meter meter{*problem.layout, Spread::all_pairs};
  const int p = meter.size();
  const int ports = ports_of(parameters, p);
  meter.all_pairs(ports);
  Cost total = meter.cost(chunks_in(problem), p - 1, 0);
  total.keeps_layout_order = Grouping{problem}.keeps_layout_order();
  if (problem.collective == Collective::allreduce && ports == 1) {
    Meter ring{*problem.layout, Spread::neighbours};
    ring.shift(1, 1);
    ring.end_round(p - 1);
    total += ring.cost(1, 0, 0);
  } else if (problem.collective == Collective::allreduce) {
    total += meter.cost(1, 0, 0);
  }
  if (problem.collective == Collective::reduce) {
    // The results take the place of the messages that the root does not get at first.
    Meter gathering{*problem.layout};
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
                     nullptr, direct_exchange_cost, build_direct_exchange, reduce_directly});
  entries.push_back(
      {reduce, "direct", "each chunk is reduced by its owner, who sends it to the root",
       "(ceil((p - 1) / ports) + 1) ts + (1 + 1/S) m tw, in S segments", takes_ports, port_variants,
       nullptr, direct_exchange_cost, build_direct_exchange, reduce_directly});
  for (const Collective collective : {reduce_scatter, reduce_scatter_block}) {
    entries.push_back({collective, "direct", "each block goes straight to its owner, who reduces",
                       "ceil((p - 1) / ports) ts + (p - 1) m tw", takes_ports, port_variants,
                       nullptr, direct_exchange_cost, build_direct_exchange, reduce_directly});
  }
}

}  // namespace tutti
