// Each proof is shown a schedule that breaks its promise, mostly beside a twin that keeps it.
#include "check/check.hpp"

#include <functional>

#include "check/edges.hpp"
#include "check/proofs.hpp"
#include "check/sweep.hpp"
#include "unit_test.hpp"

namespace tutti {
namespace {

using enum Collective;
using Build = std::function<void(Builder&)>;

Verdict verdict_on(Collective collective, const Layout& layout, Order order, const Build& build) {
  std::vector<Schedule> schedules;
  for (int rank = 0; rank < layout.rank_count(); ++rank) {
    Builder builder{collective, layout.rank_count(), rank};
    build(builder);
    schedules.push_back(std::move(builder).finish());
  }
  return check({.collective = collective, .layout = &layout, .order = order}, schedules);
}

Verdict verdict_of(Collective collective, int ranks, const Build& build, Order order = Order::any) {
  return verdict_on(collective, Layout::uniform(ranks, 1), order, build);
}

void assert_sound(const Verdict& verdict) {
  assert_string_equal(verdict.explanation().c_str(), "");
}

void assert_breaks(const Verdict& verdict, Promise promise, const std::string& message) {
  assert_contains(verdict.explanation(), message);
  assert_true(verdict.faults.at(0).promise == promise);
}

/// All ranks' inputs, in rank order.
Slice gather_inputs(Builder& b) {
  const Subgroup& all = b.everyone();
  const Slice inputs = b.scratch(all.size());
  b.publish(all, b.input());
  b.copy(b.input(), inputs.cell(b.rank()));
  for (int distance = 1; distance < all.size(); ++distance) {
    b.receive(published_by(all, all.ahead(distance)), inputs.cell(all.ahead(distance)));
  }
  return inputs;
}

/// An all-reduce that adds these ranks' inputs from left to right; from its own on if `rotates`.
Build adding(const std::vector<int>& ranks, bool rotates = false) {
  return [=](Builder& b) {
    const Slice inputs = gather_inputs(b);
    const auto of = [&](int rank) {
      return inputs.cell(rotates ? b.everyone().ahead(rank) : rank);
    };
    b.copy(of(ranks[0]), b.output());
    for (std::size_t nth = 1; nth < ranks.size(); ++nth) {
      b.reduce(b.output(), of(ranks[nth]), b.output());
    }
  };
}

void pairwise(Builder& b) {
  b.copy(b.input().cell(b.rank()), b.output().cell(b.rank()));
  for (int distance = 1; distance < b.everyone().size(); ++distance, b.next_round()) {
    const int to = b.everyone().ahead(distance);
    const int from = b.everyone().behind(distance);
    b.send(to, b.input().cell(to));
    b.receive({from}, b.output().cell(from));
  }
}

void every_input_must_arrive_once(void**) {
  assert_sound(verdict_of(allreduce, 3, adding({0, 1, 2})));
  assert_breaks(verdict_of(allreduce, 3, adding({0, 2})), Promise::result,
                "lacks rank 1's input[0]");
  assert_breaks(verdict_of(allreduce, 3, adding({0, 1, 1})), Promise::result, "input[0] twice");
  assert_breaks(verdict_of(scan, 3, adding({0, 1, 2})), Promise::result, "does not belong");
  assert_breaks(verdict_of(allgather, 2, [](Builder&) {}), Promise::result, "is never written");
  assert_breaks(verdict_of(alltoall, 2, [](Builder& b) { b.copy(b.input(), b.output()); }),
                Promise::result, "does not belong");
}

void operands_must_keep_the_promised_order(void**) {
  assert_sound(verdict_of(allreduce, 3, adding({0, 2, 1}), Order::same_bits));
  assert_breaks(verdict_of(allreduce, 3, adding({0, 2, 1}), Order::rank), Promise::order,
                "out of rank order");
  assert_sound(verdict_of(allreduce, 3, adding({0, 1, 2}), Order::tree));
  assert_sound(verdict_of(allreduce, 4, adding({0, 1, 2, 3}), Order::rank));
  assert_breaks(verdict_of(allreduce, 4, adding({0, 1, 2, 3}), Order::tree), Promise::order,
                "reproducible tree");
}

void all_ranks_must_get_the_same_bits(void**) {
  assert_sound(verdict_of(allreduce, 3, adding({0, 1, 2}, true)));
  assert_breaks(verdict_of(allreduce, 3, adding({0, 1, 2}, true), Order::same_bits),
                Promise::same_bits, "not the same expression");
}

void a_barrier_needs_its_fences(void**) {
  const auto dissemination = [](bool has_fences) {
    return [=](Builder& b) {
      for (const int distance : {1, 2}) {
        b.send(b.everyone().ahead(distance));
        b.receive({b.everyone().behind(distance)});
        if (has_fences) {
          b.fence();
        }
      }
    };
  };
  assert_sound(verdict_of(barrier, 4, dissemination(true)));
  assert_breaks(verdict_of(barrier, 4, dissemination(false)), Promise::causality,
                "rank 0 can leave before rank 1");
}

void steps_must_keep_to_their_cells(void**) {
  const auto breaks = [](Collective collective, const std::string& message, const Build& build) {
    assert_breaks(verdict_of(collective, 2, build), Promise::buffers, message);
  };
  breaks(allreduce, "before anything is in it",
         [](Builder& b) { b.copy(b.scratch(1), b.output()); });
  breaks(allreduce, "writes to the input", [](Builder& b) { b.copy(b.output(), b.input()); });
  breaks(allreduce, "outside its buffer",
         [](Builder& b) { b.copy(b.input(), b.output().part(1, 1)); });
  for (const Collective collective : {bcast, reduce, exscan}) {
    breaks(collective, "the rank lacks", [](Builder& b) { b.copy(b.input(), b.output()); });
  }
  breaks(alltoall, "overlaps its own operand", [](Builder& b) {
    const Slice cells = b.scratch(3);
    b.copy(cells.part(0, 2), cells.part(1, 2));
  });
  breaks(allgather, "the rank's own block", [](Builder& b) {
    b.send(1 - b.rank(), b.input());
    b.receive({1 - b.rank()}, b.output().cell(b.rank()));
  });
}

void lengths_must_agree_however_uneven(void**) {
  const Build staged = [](Builder& b) {
    const Slice stage = b.scratch_like(b.input().cell(1 - b.rank()));
    b.send(1 - b.rank(), b.input().cell(1 - b.rank()));
    b.receive({1 - b.rank()}, stage);
    b.copy(stage, b.output().cell(1 - b.rank()));
    b.copy(b.input().cell(b.rank()), b.output().cell(b.rank()));
  };
  assert_sound(verdict_of(alltoall, 2, staged));
  assert_sound(verdict_of(alltoallv, 3, pairwise));
  assert_breaks(verdict_of(alltoallv, 2, staged), Promise::lengths, "may differ in length");
  assert_breaks(verdict_of(allreduce, 2,
                           [](Builder& b) {
                             b.split(2);
                             b.copy(b.input().cell(0), b.output().cell(1));
                           }),
                Promise::lengths, "may differ in length");
  assert_breaks(
      verdict_of(gatherv, 2,
                 [](Builder& b) { b.copy(b.input(), b.scratch_like(b.output().cell(0))); }),
      Promise::lengths, "cannot know");
  assert_breaks(verdict_of(alltoallv, 2,
                           [](Builder& b) {
                             b.send(1 - b.rank());
                             b.receive({1 - b.rank()});
                           }),
                Promise::lengths, "ranks share no size");
}

void messages_must_have_two_like_ends(void**) {
  assert_breaks(verdict_of(barrier, 2, [](Builder& b) { b.send(1 - b.rank()); }), Promise::matching,
                "from rank 0 to rank 1 is never received");
  assert_breaks(verdict_of(barrier, 2, [](Builder& b) { b.receive({1 - b.rank()}); }),
                Promise::matching, "is never sent");
  assert_breaks(verdict_of(barrier, 2, [](Builder& b) { b.send(b.rank()); }), Promise::matching,
                "names no other rank");
  assert_breaks(verdict_of(alltoall, 2,
                           [](Builder& b) {
                             b.send(1 - b.rank(), b.input());
                             b.receive({1 - b.rank()}, b.output().cell(0));
                           }),
                Promise::lengths, "takes 1 cells, but 2 are sent");
}

void deadlocks_are_found_with_and_without_buffering(void**) {
  assert_breaks(verdict_of(barrier, 3,
                           [](Builder& b) {
                             b.receive({b.everyone().behind(1)});
                             b.fence();
                             b.send(b.everyone().ahead(1));
                           }),
                Promise::progress, "even with buffered sends");

  const auto exchange = [](bool lands_on_what_it_sends) {
    return [=](Builder& b) {
      b.copy(b.input(), b.output());
      b.send(1 - b.rank(), b.output());
      if (lands_on_what_it_sends) {
        b.receive({1 - b.rank()}, b.output());
        b.reduce(b.input(), b.output(), b.output());
      } else {
        b.receive_reduce({1 - b.rank()}, Side::left, b.output(), b.output());
      }
    };
  };
  assert_sound(verdict_of(allreduce, 2, exchange(false)));
  assert_breaks(verdict_of(allreduce, 2, exchange(true)), Promise::progress,
                "if sends are not buffered");
}

/// The last message cannot start before the first is received.
void too_many_open_messages_can_deadlock(void**) {
  const auto reversed = [](int messages) {
    const Layout layout = Layout::uniform(2, 1);
    std::vector<Schedule> schedules(2);
    for (int ordinal = 0; ordinal < messages; ++ordinal) {
      schedules[0].steps.push_back({.action = Action::send, .ordinal = ordinal, .peer = 1});
      schedules[1].steps.push_back({.action = Action::receive, .ordinal = messages - 1 - ordinal});
    }
    schedules[1].steps.push_back({.action = Action::send});
    schedules[0].steps.push_back({.action = Action::receive, .peer = 1});
    return check({.collective = barrier, .layout = &layout}, schedules);
  };
  assert_sound(reversed(most_open_messages));
  assert_breaks(reversed(most_open_messages + 1), Promise::progress, "waits for ever");
}

void a_missing_dependency_is_an_overwrite_in_flight(void**) {
  Builder b{allreduce, 2, 0};
  b.copy(b.input(), b.output());
  b.send(1, b.output());
  b.receive({1}, b.output());
  const Schedule schedule = std::move(b).finish();
  const auto error_with = [&](const Dependencies& dependencies) {
    return error_of([&] { proofs::prove_ordered(schedule, dependencies, 0); });
  };
  assert_true(error_with(find_dependencies(schedule)).empty());
  assert_true(error_with({{0, 1, 1}, {0, 1, 2, 2}, {1, 2}}).empty());
  assert_contains(error_with({{0, 1, 1}, {0, 2, 2, 2}, {1, 2}}),
                  "step 2 (receive output[0] from rank 1) can overtake rank 0, step 1");
}

void traffic_is_counted_at_each_port(void**) {
  const Verdict on_hosts = verdict_on(alltoall, Layout::uniform(2, 2), Order::any, pairwise);
  const Traffic& network = on_hosts.counted.over(Link::network);
  assert_true(network.rounds == 3 && network.volume == 4 && network.messages == 2 &&
              network.busiest == 4);
  assert_true(on_hosts.counted.over(Link::cache).rounds == 2);

  const Layout line = Layout::uniform(4, 1, {Grid::Kind::mesh, {4}});
  const Verdict on_line = verdict_on(alltoall, line, Order::any, pairwise);
  assert_true(on_line.counts.steps == 3 && on_line.counts.volume == 3 && on_line.counts.load == 2);
  assert_true(on_line.counted.over(Link::network).busiest == 4);

  const Verdict shared =
      verdict_on(allreduce, Layout::uniform(1, 3), Order::any, adding({0, 1, 2}));
  assert_true(shared.counts.messages == 1 && shared.counted.reduced == 2);
  assert_int_equal(verdict_of(allreduce, 3, adding({0, 1, 2})).counts.messages, 2);
}

template <int extra_rounds>
Cost pairwise_cost(const Problem& problem, const Parameters&) {
  const double others = problem.rank_count() - 1;
  Cost cost;
  cost.over(problem.layout->widest_link()) = {others + extra_rounds, others, others, others};
  return cost;
}

void an_entry_is_held_to_its_cost_and_purity(void**) {
  const Layout layout = Layout::uniform(20, 1);
  const Problem problem{.collective = alltoall, .layout = &layout, .bytes = 100};
  Algorithm entry{.collective = alltoall,
                  .cost = pairwise_cost<0>,
                  .build = [](Builder& b, const Problem&, const Parameters&) { pairwise(b); }};
  assert_sound(check(entry, problem));

  Algorithm miscounted = entry;
  miscounted.cost = pairwise_cost<1>;
  assert_breaks(check(miscounted, problem), Promise::cost, "network rounds stated 20, counted 19");
  assert_contains(sweep(miscounted, 3).failures.at(0).circumstances, "2 ranks, one cache");

  entry.build = [](Builder& b, const Problem& asked, const Parameters&) {
    b.next_round(static_cast<int>(asked.bytes));
    pairwise(b);
  };
  assert_breaks(check(entry, problem), Promise::purity, "the size steers the schedule");
}

void a_remembered_proof_does_not_cover_a_stricter_order(void**) {
  const Layout layout = Layout::uniform(3, 1);
  Problem problem{.collective = allreduce, .layout = &layout};
  const Algorithm entry{.build = [](Builder& b, const Problem&, const Parameters&) {
    adding({2, 1, 0})(b);
  }};
  const std::vector<Schedule> schedules = schedules_of(entry, problem, {});
  Checker checker;
  assert_sound(checker.check(problem, schedules));
  problem.order = Order::rank;
  assert_breaks(checker.check(problem, schedules), Promise::order, "out of rank order");
}

void edges_must_meet_in_their_places_and_in_one_order(void**) {
  // Periodic lines: on two ranks, both neighbours are one rank.
  const std::vector<Neighbours> two = {{{1, 1}, {1, 1}, true}, {{0, 0}, {0, 0}, true}};
  const std::vector<Neighbours> three = {
      {{2, 1}, {2, 1}, true}, {{0, 2}, {0, 2}, true}, {{1, 0}, {1, 0}, true}};
  const auto broken = [](const std::vector<Neighbours>& topology,
                         const std::vector<std::vector<Pairing>>& pairings) {
    const std::optional<Fault> fault = check_edges(topology, pairings);
    return fault ? std::optional{fault->promise} : std::nullopt;
  };
  assert_false(broken(two, {pair_up(two[0], 0, 2), pair_up(two[1], 1, 2)}).has_value());
  assert_true(broken(two, {{{1, 0, 0, 0}, {1, 1, 1, 1}}, {{0, 0, 0, 0}, {0, 1, 1, 1}}}) ==
              Promise::result);
  assert_true(broken(two, {{{1, 0, 0, 1}}, {{0, 0, 0, 1}}}) == Promise::matching);
  assert_true(broken(three, {{{1, 0, 1, 1}, {2, 0, 0, 0}},
                             {{2, 0, 1, 1}, {0, 0, 0, 0}},
                             {{0, 0, 1, 1}, {1, 0, 0, 0}}}) == Promise::progress);
}

}  // namespace
}  // namespace tutti

int main() {
  using namespace tutti;
  const CMUnitTest tests[] = {
      cmocka_unit_test(every_input_must_arrive_once),
      cmocka_unit_test(operands_must_keep_the_promised_order),
      cmocka_unit_test(all_ranks_must_get_the_same_bits),
      cmocka_unit_test(a_barrier_needs_its_fences),
      cmocka_unit_test(steps_must_keep_to_their_cells),
      cmocka_unit_test(lengths_must_agree_however_uneven),
      cmocka_unit_test(messages_must_have_two_like_ends),
      cmocka_unit_test(deadlocks_are_found_with_and_without_buffering),
      cmocka_unit_test(too_many_open_messages_can_deadlock),
      cmocka_unit_test(a_missing_dependency_is_an_overwrite_in_flight),
      cmocka_unit_test(traffic_is_counted_at_each_port),
      cmocka_unit_test(an_entry_is_held_to_its_cost_and_purity),
      cmocka_unit_test(a_remembered_proof_does_not_cover_a_stricter_order),
      cmocka_unit_test(edges_must_meet_in_their_places_and_in_one_order),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
