// Barrier, all-gather and all-reduce by the postal plan.
//
// Cost:   about log(p) / log(k + 1) rounds of k messages. The all-reduce of an exact op sends m
//         bytes in each; the all-gather, and any other all-reduce, take in (p - 1) m in all.
// Wins:   on short messages, where a rank can start several in the time that one takes to arrive.
// Serves: any p, ports, latency and op.
#include "algorithms/grid/postal.hpp"

#include <algorithm>
#include <array>

#include "algorithms/general/entries.hpp"
#include "algorithms/general/tally.hpp"
#include "algorithms/grid/entries.hpp"
#include "algorithms/grid/lattice.hpp"
#include "algorithms/grid/port_meter.hpp"
#include "algorithms/grid/shared_links.hpp"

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
                     const Slice& own, const Slice& result) {
  const Slice inputs = concatenate(builder, subgroup, plan, own);
  const auto of = [&](int member) {
    return inputs.part(wrapped(member - subgroup.me(), subgroup.size()) * own.count, own.count);
  };
  for (int span = 1; span < subgroup.size(); span *= 2) {
    for (int member = 0; member + span < subgroup.size(); member += 2 * span) {
      builder.reduce(of(member), of(member + span),
                     2 * span < subgroup.size() ? of(member) : result);
    }
  }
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

constexpr std::array<Parameter, 2> postal_parameters = {
    {{Key::ports, 1, 64}, {Key::latency, 1, 16}}};

PostalPlan plan_for(int members, const Parameters& parameters) {
  return {members, parameters.get(Key::ports, 1), parameters.get(Key::latency, 1)};
}

std::vector<Parameters> variants_for(int members) {
  constexpr std::array<std::array<int, 2>, 6> settings = {
      {{1, 1}, {2, 1}, {3, 1}, {7, 1}, {1, 2}, {2, 3}}};
  std::vector<Parameters> variants;
  for (const auto [ports, latency] : settings) {
    // With more, the plan only sends to everyone at once, as one of the earlier ones does.
    if (ports * latency < members) {
      variants.push_back({{Key::ports, ports}, {Key::latency, latency}});
    }
  }
  return variants;
}

std::vector<Parameters> flat_variants(const Problem& problem) {
  std::vector<Parameters> variants = variants_for(problem.rank_count());
  std::erase_if(variants, [most = most_peers_for_whole(problem)](const Parameters& variant) {
    return variant.get(Key::ports) > most;
  });
  return variants;
}

Cost cost_of_messages(const Layout& layout, const PostalPlan& plan, bool concatenates) {
  if (!PortMeter::is_needed_on(layout)) {
    Cost cost;
    Traffic& traffic = cost.over(layout.widest_link()) = plan.traffic();
    traffic.volume = traffic.busiest = concatenates ? layout.rank_count() - 1 : traffic.messages;
    return cost;
  }
  Tally tally{layout};
  for (int round = 1; round <= plan.round_count(); ++round) {
    for (const Message& message : plan.sent_in(round)) {
      tally.shift(layout.rank_count() - message.distance, concatenates ? message.inputs() : 1);
    }
    if (plan.ends_flight(round)) {
      tally.end_round();
    }
  }
  return tally.cost(1, 0, 0);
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
  Cost cost;
  cost.over(layout.widest_link()) = plan_for(barrier_members(layout), parameters).traffic();
  if (layout.host_count() > 1 && layout.most_ranks_per_host() > 1) {
    cost.over(layout.widest_local_link()) = {.rounds = 2,
                                             .messages = layout.most_ranks_per_host() - 1.0};
  }
  return cost;
}

void build_barrier(Builder& builder, const Problem& problem, const Parameters& parameters) {
  const Layout& layout = *problem.layout;
  const PostalPlan plan = plan_for(barrier_members(layout), parameters);
  if (layout.host_count() == 1) {
    postal_barrier(builder, builder.everyone(), plan);
    return;
  }
  const Subgroup host = host_subgroup(layout, builder.rank());
  if (host.me() != 0) {
    builder.send(host.rank(0));
    builder.receive(published_by(host, 0));
    return;
  }
  for (int member = 1; member < host.size(); ++member) {
    builder.receive(sent_by(host, member));
  }
  std::vector<int> leaders(static_cast<std::size_t>(layout.host_count()));
  for (std::size_t index = 0; index < leaders.size(); ++index) {
    leaders[index] = layout.ranks_on_host(static_cast<int>(index)).front();
  }
  builder.next_phase();
  postal_barrier(builder, {std::move(leaders), layout.host_of(builder.rank())}, plan);
  builder.next_phase();
  builder.publish(host);
}

}  // namespace

void postal_barrier(Builder& builder, const Subgroup& subgroup, const PostalPlan& plan) {
  for (int round = 1; round <= plan.round_count(); ++round) {
    if (round == 1 || !plan.arriving_in(round - 1).empty()) {
      builder.fence();
    }
    for (const Message& message : plan.sent_in(round)) {
      builder.send(subgroup.rank(subgroup.behind(message.distance)));
    }
    for (const Message& message : plan.arriving_in(round)) {
      builder.receive(sent_by(subgroup, subgroup.ahead(message.distance)));
    }
    end_round(builder, plan, round);
  }
  builder.fence();
}

void postal_allgather(Builder& builder, const Subgroup& subgroup, const PostalPlan& plan,
                      const Slice& own, const Slice& all) {
  const Slice inputs = concatenate(builder, subgroup, plan, own);
  const int before = subgroup.me() * own.count;
  builder.copy(inputs.part(0, all.count - before), all.part(before, all.count - before));
  builder.copy(inputs.part(all.count - before, before), all.part(0, before));
}

void postal_allreduce(Builder& builder, const Subgroup& subgroup, const PostalPlan& plan,
                      Order order, const Slice& own, const Slice& result) {
  (order == Order::any ? combine : gather_then_add)(builder, subgroup, plan, own, result);
}

Algorithm postal_barrier_entry() {
  return {.collective = Collective::barrier,
          .name = "postal",
          .description = "signals between hosts in the fewest rounds that k ports allow",
          .formula = "log(hosts)/log(k+1) ts",
          .parameters = postal_parameters,
          .variants =
              [](const Problem& problem) { return variants_for(barrier_members(*problem.layout)); },
          .cost = barrier_cost,
          .build = build_barrier};
}

Algorithm postal_allgather_entry() {
  return {.collective = Collective::allgather,
          .name = "postal",
          .description = "passes on all that it has, in the fewest rounds that k ports allow",
          .formula = "log(p)/log(k+1) ts + (p-1) m tw",
          .parameters = postal_parameters,
          .variants = flat_variants,
          .cost = allgather_cost,
          .build = [](Builder& builder, const Problem& problem, const Parameters& parameters) {
            postal_allgather(builder, builder.everyone(),
                             plan_for(problem.rank_count(), parameters), builder.input(),
                             builder.output());
          }};
}

Algorithm postal_allreduce_entry() {
  return {.collective = Collective::allreduce,
          .name = "postal",
          .description = "global combine in the fewest rounds that k ports allow, for any p",
          .formula = "log(p)/log(k+1) (ts + k m tw); (p-1) m tw in all if the op is not exact",
          .parameters = postal_parameters,
          .variants = flat_variants,
          .cost = allreduce_cost,
          .build = [](Builder& builder, const Problem& problem, const Parameters& parameters) {
            postal_allreduce(builder, builder.everyone(),
                             plan_for(problem.rank_count(), parameters), problem.order,
                             builder.input(), builder.output());
          }};
}

}  // namespace tutti
