// Barrier, all-gather and all-reduce by the postal plan.
//
// Cost:   about log(p) / log(k + 1) rounds of k messages. The all-reduce of an exact op sends m
//         bytes in each; the all-gather, and any other all-reduce, take in (p - 1) m in all.
// Wins:   on short messages, where a rank can start several in the time that one takes to arrive.
// Serves: any p, ports, latency and op.
#include <algorithm>
#include <array>
#include <cmath>

#include "algorithms/flat/postal_plan.hpp"
#include "algorithms/node/host_tree.hpp"
#include "algorithms/patterns/meter.hpp"
#include "algorithms/patterns/variants.hpp"

namespace tutti {
namespace {

using Message = PostalPlan::Message;

void end_round(Builder& builder, const PostalPlan& plan, int round) {
  builder.next_round(plan.ends_flight(round) ? 1 : 0);
}

/// Returns the members' inputs, from this member's on, round the ring.
Slice concatenate(Builder& builder, const Subgroup& subgroup, const PostalPlan& plan,
                  const Slice& own) {
  const Slice inputs = builder.scratch_like(own, subgroup.size());
  const auto cells_of = [&](const Message& message, int sender) {
    return inputs.part((sender + (message.has_own ? 0 : 1)) * own.count,
                       message.inputs() * own.count);
  };
  builder.copy(own, inputs.part(0, own.count));
  for (int round = 1; round <= plan.round_count(); ++round) {
    for (const Message& message : plan.sent_in(round)) {
      builder.send(subgroup.rank(subgroup.behind(message.distance)),
                   message.window == 0 ? own : cells_of(message, 0));
    }
    for (const Message& message : plan.arriving_in(round)) {
      builder.receive(sent_by(subgroup, subgroup.ahead(message.distance)),
                      cells_of(message, message.distance));
    }
    end_round(builder, plan, round);
  }
  return inputs;
}

void gather_then_add(Builder& builder, const Subgroup& subgroup, const PostalPlan& plan,
                     const Grouping& grouping) {
  const Slice inputs = concatenate(builder, subgroup, plan, builder.input());
  std::vector<Term> terms;
  terms.reserve(static_cast<std::size_t>(subgroup.size()));
  for (int member = 0; member < subgroup.size(); ++member) {
    terms.push_back(
        {{member, member + 1}, inputs.cell(wrapped(member - subgroup.me(), subgroup.size()))});
  }
  grouping.combine(builder, terms, builder.input(), builder.output());
}

/// After this round's sends, the own input can join the window for good. 0 if it always could.
int last_round_without_own(const PostalPlan& plan) {
  int round = plan.round_count();
  while (round > 0 && std::ranges::all_of(plan.sent_in(round), &Message::has_own)) {
    --round;
  }
  return round;
}

/// Whether the round needs the window and the own input as one, while it still keeps them apart.
bool adds_own(const PostalPlan& plan, int round, int joining_round) {
  const std::span<const Message> sent = plan.sent_in(round);
  return round <= joining_round && !sent.empty() && sent.front().window > 0 &&
         (sent.front().has_own || round == joining_round);
}

void combine(Builder& builder, const Subgroup& subgroup, const PostalPlan& plan, const Slice& own,
             const Slice& result) {
  const int joining_round = last_round_without_own(plan);
  auto arrivals_left = static_cast<int>(plan.traffic().messages);
  Slice window = joining_round == 0 ? own : Slice{};
  for (int round = 1; round <= plan.round_count(); ++round) {
    Slice with_own = round > joining_round ? window : own;
    if (adds_own(plan, round, joining_round)) {
      with_own = builder.scratch_like(own);
      builder.reduce(own, window, with_own);
    }
    for (const Message& message : plan.sent_in(round)) {
      builder.send(subgroup.rank(subgroup.behind(message.distance)),
                   message.has_own ? with_own : window);
    }
    window = round == joining_round ? with_own : window;
    // New cells each round, as the old ones may still be on their way out.
    const Slice grown = plan.arriving_in(round).empty() ? Slice{} : builder.scratch_like(own);
    for (const Message& message : plan.arriving_in(round)) {
      const Source source = sent_by(subgroup, subgroup.ahead(message.distance));
      const Slice out = --arrivals_left == 0 ? result : grown;
      if (window.count == 0) {
        builder.receive(source, out);
      } else {
        builder.receive_reduce(source, Side::right, window, out);
      }
      window = out;
    }
    end_round(builder, plan, round);
  }
}

constexpr int most_ports = 64;
constexpr std::array<Parameter, 2> postal_parameters = {
    {{Key::ports, 1, most_ports}, {Key::latency, 1, 16}}};

PostalPlan plan_for(int members, const Parameters& parameters) {
  return {members, parameters.get(Key::ports, 1), parameters.get(Key::latency, 1)};
}

std::vector<Parameters> variants_for(int members, const Layout& layout) {
  constexpr std::array<std::array<int, 2>, 6> settings = {
      {{1, 1}, {2, 1}, {3, 1}, {7, 1}, {1, 2}, {2, 3}}};
  std::vector<Parameters> variants;
  for (const auto [ports, latency] : settings) {
    // With more, the plan only sends to everyone at once, as one of the earlier ones does.
    if (ports * latency < members) {
      variants.push_back({{Key::ports, ports}, {Key::latency, latency}});
    }
  }
  // Where latency rules: the fewest ports that reach everyone in one, two or three rounds. On a
  // mesh or torus, so many messages would share links.
  for (int rounds = 1; rounds <= 3 && layout.grid().kind == Grid::Kind::crossbar; ++rounds) {
    int ports = 1;
    for (; ports <= most_ports && std::pow(ports + 1, rounds) < members; ++ports) {
    }
    if (const Parameters variant{{Key::ports, ports}, {Key::latency, 1}};
        ports <= most_ports && std::ranges::count(variants, variant) == 0) {
      variants.push_back(variant);
    }
  }
  return variants;
}

std::vector<Parameters> flat_variants(const Problem& problem) {
  std::vector<Parameters> variants = variants_for(problem.rank_count(), *problem.layout);
  std::erase_if(variants, [most = most_peers_for_whole(problem)](const Parameters& variant) {
    return variant.get(Key::ports) > most;
  });
  return variants;
}

Cost cost_of_messages(const Layout& layout, const PostalPlan& plan, bool concatenates) {
  if (!has_both_links(layout)) {
    Cost cost;
    Traffic& traffic = cost.over(layout.widest_link()) = plan.traffic();
    traffic.mean_messages = traffic.messages;
    traffic.volume = traffic.busiest = traffic.mean_cells =
        concatenates ? layout.rank_count() - 1 : traffic.messages;
    return cost;
  }
  Meter meter{layout};
  for (int round = 1; round <= plan.round_count(); ++round) {
    for (const Message& message : plan.sent_in(round)) {
      meter.shift(layout.rank_count() - message.distance, concatenates ? message.inputs() : 1);
    }
    if (plan.ends_flight(round)) {
      meter.end_round();
    }
  }
  return meter.cost(1, 0, 0);
}

Cost concatenating_cost(const Problem& problem, const Parameters& parameters) {
  const PostalPlan plan = plan_for(problem.rank_count(), parameters);
  return on_shared_links(cost_of_messages(*problem.layout, plan, true), *problem.layout,
                         Spread::growing, parameters.get(Key::ports, 1) + 1);
}

Cost allgather_cost(const Problem& problem, const Parameters& parameters) {
  Cost cost = concatenating_cost(problem, parameters);
  cost.copied = problem.rank_count() + 1;
  return cost;
}

Cost allreduce_cost(const Problem& problem, const Parameters& parameters) {
  if (problem.order != Order::any) {
    Cost cost = concatenating_cost(problem, parameters);
    cost.copied = 1;
    cost.keeps_layout_order = Grouping{problem}.keeps_layout_order();
    cost.reduced = problem.rank_count() - 1;
    return cost;
  }
  const PostalPlan plan = plan_for(problem.rank_count(), parameters);
  Cost cost = cost_of_messages(*problem.layout, plan, false);
  const int joining_round = last_round_without_own(plan);
  cost.reduced = plan.traffic().messages - (joining_round == 0 ? 0 : 1);
  for (int round = 1; round <= joining_round; ++round) {
    cost.reduced += adds_own(plan, round, joining_round) ? 1 : 0;
  }
  return on_shared_links(cost, *problem.layout, Spread::even, parameters.get(Key::ports, 1) + 1);
}

/// Across hosts, only each host's first rank takes part in the plan.
int barrier_members(const Layout& layout) {
  return layout.host_count() > 1 ? layout.host_count() : layout.rank_count();
}

Cost barrier_cost(const Problem& problem, const Parameters& parameters) {
  const Layout& layout = *problem.layout;
  const Traffic signals = plan_for(barrier_members(layout), parameters).traffic();
  Cost cost;
  cost.over(layout.widest_link()) = {
      .rounds = signals.rounds,
      .messages = signals.messages,
      .mean_messages = signals.messages * barrier_members(layout) / layout.rank_count()};
  const bool can_count = has_both_links(layout) && HostTree::refusal(layout).empty();
  return can_count ? cost += HostTree::cost(problem, {}) : cost;
}

void build_barrier(Builder& builder, const Problem& problem, const Parameters& parameters) {
  const Layout& layout = *problem.layout;
  const PostalPlan plan = plan_for(barrier_members(layout), parameters);
  if (!has_both_links(layout)) {
    return postal_barrier(builder, builder.everyone(), plan);
  }
  const int own_host = layout.host_of(builder.rank());
  const HostTree tree{problem, own_host, {}};
  const bool is_leader = !tree.reduce(builder, {}).empty();
  builder.next_phase();
  if (is_leader) {
    std::vector<int> leaders(static_cast<std::size_t>(layout.host_count()));
    for (int host = 0; int& leader : leaders) {
      leader = layout.ranks_on_host(host++).front();
    }
    postal_barrier(builder, {std::move(leaders), own_host}, plan);
  }
  builder.next_phase();
  tree.spread(builder, {});
}

void build_postal_allgather(Builder& builder, const Problem& problem,
                            const Parameters& parameters) {
  const Slice all = builder.output();
  const Slice inputs = concatenate(builder, builder.everyone(),
                                   plan_for(problem.rank_count(), parameters), builder.input());
  const int before = builder.rank();
  builder.copy(inputs.part(0, all.count - before), all.part(before, all.count - before));
  builder.copy(inputs.part(all.count - before, before), all.part(0, before));
}

void build_postal_allreduce(Builder& builder, const Problem& problem,
                            const Parameters& parameters) {
  const PostalPlan plan = plan_for(problem.rank_count(), parameters);
  if (problem.order == Order::any) {
    combine(builder, builder.everyone(), plan, builder.input(), builder.output());
  } else {
    gather_then_add(builder, builder.everyone(), plan, Grouping{problem});
  }
}

}  // namespace

void add_postal(Entries& entries) {
  entries.push_back({
      .collective = Collective::allreduce,
      .name = "postal",
      .description = "global combine in the fewest rounds that k ports allow, for any p",
      .formula = "log(p)/log(k+1) (ts + k m tw); (p-1) m tw in all if the op is not exact",
      .parameters = postal_parameters,
      .variants = flat_variants,
      .cost = allreduce_cost,
      .build = build_postal_allreduce,
  });
  entries.push_back({
      .collective = Collective::allgather,
      .name = "postal",
      .description = "passes on all that it has, in the fewest rounds that k ports allow",
      .formula = "log(p)/log(k+1) ts + (p-1) m tw",
      .parameters = postal_parameters,
      .variants = flat_variants,
      .cost = allgather_cost,
      .build = build_postal_allgather,
  });
  entries.push_back({
      .collective = Collective::barrier,
      .name = "postal",
      .description = "signals between hosts in the fewest rounds that k ports allow",
      .formula = "log(hosts)/log(k+1) ts",
      .parameters = postal_parameters,
      .variants =
          [](const Problem& problem) {
            return variants_for(barrier_members(*problem.layout), *problem.layout);
          },
      .cost = barrier_cost,
      .build = build_barrier,
  });
}

}  // namespace tutti
