#include "algorithms/node/one_round.hpp"

#include "algorithms/patterns/pieces.hpp"

namespace tutti {
namespace {

void signal_all(Builder& builder) {
  const Subgroup& subgroup = builder.everyone();
  builder.publish(subgroup);
  for (int distance = 1; distance < subgroup.size(); ++distance) {
    builder.receive(published_by(subgroup, subgroup.behind(distance)));
  }
}

void prefix(Builder& builder, bool includes_own) {
  const int me = builder.rank();
  for (int to = me + 1; to < builder.everyone().size(); ++to) {
    builder.send(to, builder.input());
  }
  if (me > 0) {
    builder.receive({0}, builder.output());
  }
  for (int from = 1; from < me; ++from) {
    builder.receive_reduce({from}, Side::right, builder.output(), builder.output());
  }
  if (includes_own && me == 0) {
    builder.copy(builder.input(), builder.output());
  } else if (includes_own) {
    builder.reduce(builder.output(), builder.input(), builder.output());
  }
}

}  // namespace

void build_direct(Builder& builder, const Problem& problem) {
  const Subgroup& subgroup = builder.everyone();
  const Slice input = builder.input();
  const Slice output = builder.output();
  const auto is_root = [&](int rank) { return rank == problem.root; };
  const Grouping grouping = Grouping::within_host(problem, 0);
  switch (problem.collective) {
    using enum Collective;
    case barrier:
      return signal_all(builder);
    case allreduce:
      return reduce_everywhere(builder, subgroup, grouping, input, output);
    case reduce:
      return fan_in(builder, subgroup, grouping, problem.root, input, output);
    case bcast:
      return fan_out(builder, subgroup, problem.root, is_root(subgroup.me()) ? input : output);
    case allgather:
    case allgatherv:
      return share_with_all(builder, subgroup, input, [&](int rank) { return output.cell(rank); });
    case reduce_scatter:
    case reduce_scatter_block:
      return scatter_and_reduce(
          builder, subgroup, grouping, [&](int rank) { return input.cell(rank); }, output);
    case scan:
    case exscan:
      return prefix(builder, problem.collective == scan);
    default:
      return;  // The rest are exchanges.
  }
}

Cost local_round(const Problem& problem, double messages, double cells) {
  Cost cost;
  cost.over(problem.layout->widest_link()) = {
      .rounds = 1, .volume = cells, .messages = messages, .busiest = cells};
  return cost;
}

Cost direct_cost(const Problem& problem) {
  const Collective collective = problem.collective;
  const double peers = collective == Collective::bcast ? 1 : problem.rank_count() - 1;
  Cost cost = local_round(problem, peers, collective == Collective::barrier ? 0 : peers);
  if (collective == Collective::bcast) {
    cost.readers = problem.rank_count() - 1;
  } else if (collective == Collective::reduce) {
    Traffic& traffic = cost.over(problem.layout->widest_link());
    traffic.mean_messages = traffic.mean_cells = peers / problem.rank_count();
  }
  if (reduces(collective)) {
    cost.keeps_layout_order = collective != Collective::scan && collective != Collective::exscan;
    cost.reduced = collective == Collective::exscan ? peers - 1 : peers;
  } else if (receives_from_each(collective)) {
    cost.copied = 1;
  }
  return cost;
}

}  // namespace tutti
