// The segments and windows that a network gets, and what its timed speed may change.
#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "check/check.hpp"
#include "check/proofs.hpp"
#include "select/selector.hpp"
#include "unit_test.hpp"

namespace tutti {
namespace {

using enum Collective;

using Timed = std::optional<TimedNetwork>;

constexpr Timed untimed;
constexpr Timed at_1_gbit = TimedNetwork{12e-6, 8e-6, 8e-9};
constexpr Timed at_200_mbit = TimedNetwork{12e-6, 8e-6, 40e-9};
constexpr Timed far_apart = TimedNetwork{2e-3, 10e-6, 8e-9};

Pick pick_for(const Problem& problem, Timed network, WireKind wire = WireKind::fabric) {
  return choose(problem, {.table = &built_in_table(), .wire = wire, .timed_network = network}).pick;
}

/// Anything that a job could measure.
TimedNetwork random_network(std::mt19937& random) {
  const auto any_of = [&](std::array<double, 3> values) { return values[random() % 3]; };
  const double ts = any_of({200e-9, 10e-6, 0.1});
  return {ts, std::min(ts, any_of({50e-9, 5e-6, 100e-6})), any_of({0.005e-9, 1e-9, 10e-6}),
          random() % 2 == 0};
}

int segment_for(Collective collective, int hosts, Timed network, WireKind wire = WireKind::fabric) {
  const Layout layout = Layout::uniform(hosts, 1);
  const Problem problem{.collective = collective, .layout = &layout, .bytes = 2 << 20};
  return pick_for(problem, network, wire).parameters.get(Key::segment);
}

void a_message_holds_a_link_for_a_millisecond_at_most(void** /*state*/) {
  assert_int_equal(segment_for(alltoall, 4, untimed), 1 << 20);
  assert_int_equal(segment_for(alltoall, 4, at_1_gbit), 60 << 10);
  assert_int_equal(segment_for(alltoall, 4, at_200_mbit), 24 << 10);
  assert_int_equal(segment_for(alltoall, 4, TimedNetwork{12e-6, 8e-6, 4e-6}), 16 << 10);
}

void long_messages_go_in_the_way_that_was_timed_faster(void** /*state*/) {
  TimedNetwork network{7e-6, 6e-6, 0.25e-9, true};
  assert_int_equal(segment_for(alltoall, 2, network), 1 << 20);
  network.favours_rendezvous = false;
  assert_int_equal(segment_for(alltoall, 2, network), 60 << 10);
  assert_int_equal(segment_for(alltoall, 2, network, WireKind::mpi), 60 << 10);
}

void a_long_latency_is_paid_once(void** /*state*/) {
  for (const int hosts : {5, 8, 13}) {
    for (const int ranks_per_host : {1, 2}) {
      const Layout layout = Layout::uniform(hosts, ranks_per_host);
      for (const Collective collective : {allreduce, allgather, barrier, bcast}) {
        Problem problem{collective, &layout, collective == barrier ? 0U : 64U};
        set_op(problem, OpKind::float_sum);
        const Pick pick = pick_for(problem, far_apart);
        assert_true(pick.algorithm->cost(problem, pick.parameters).over(Link::network).rounds == 1);
      }
    }
  }
}

void a_window_covers_the_round_trip(void** /*state*/) {
  const Layout layout = Layout::uniform(2, 1);
  const Problem problem{alltoall, &layout, 8 << 20};
  const Parameters parameters = pick_for(problem, far_apart).parameters;
  assert_true((parameters.get(Key::window) - 1) * parameters.get(Key::segment) * far_apart->tw >=
              2 * far_apart->ts);
}

void a_longer_chain_gets_shorter_segments(void** /*state*/) {
  assert_int_equal(segment_for(scan, 2, untimed), 1 << 20);
  assert_int_equal(segment_for(scan, 4, untimed), 128 << 10);
  assert_int_equal(segment_for(scan, 16, untimed), 52 << 10);
}

void a_slow_network_makes_exact_ops_encode(void** /*state*/) {
  const Layout layout = Layout::uniform(4, 1);
  const Problem problem{
      .layout = &layout, .bytes = 2 << 20, .operation = Operation{Op::max, Element::uint64}};
  assert_true(pick_for(problem, untimed).algorithm->name != "max-digits");
  assert_true(pick_for(problem, at_200_mbit).algorithm->name == "max-digits");
}

void sums_are_not_packed_without_a_table(void** /*state*/) {
  for (const Layout& layout :
       {Layout::uniform(2, 1), Layout::uniform(5, 1), Layout::uniform(4, 2)}) {
    Problem problem{.layout = &layout, .bytes = 2 << 20};
    set_op(problem, OpKind::integer_sum);
    for (const Timed network : {untimed, at_200_mbit}) {
      const Pick pick = pick_for(problem, network);
      assert_true(pick.algorithm->cost(problem, pick.parameters).encoded == 0);
    }
  }
}

void long_blocks_and_float_vectors_go_to_one_peer_at_a_time(void** /*state*/) {
  const Layout layout = Layout::uniform(4, 1);
  const Problem blocks{.collective = allgather, .layout = &layout, .bytes = 2 << 20};
  assert_int_equal(pick_for(blocks, at_200_mbit).parameters.get(Key::ports, 1), 1);
  const Problem sum{.layout = &layout, .bytes = 8 << 10, .order = Order::same_bits};
  const Pick pick = pick_for(sum, at_200_mbit);
  const Cost cost = pick.algorithm->cost(sum, pick.parameters);
  assert_true(cost.over(Link::network).busiest / cost.chunks <= 2);
}

/// What the chunks of a rank's output hold, such as "((0 1) 2)" for the inputs of three ranks.
std::set<std::string> expressions_of_chunks(const Problem& problem, const Pick& pick,
                                            int rank = 0) {
  const std::vector<Schedule> schedules = schedules_of(*pick.algorithm, problem, pick.parameters);
  const proofs::Messages messages{schedules};
  std::map<std::tuple<int, Buffer, int>, std::string> cells;
  std::vector<std::vector<std::string>> sent(messages.step_count());
  for (const proofs::StepPlace place : proofs::sequential_order(schedules, messages)) {
    const Step& step =
        schedules[static_cast<std::size_t>(place.rank)].steps[static_cast<std::size_t>(place.step)];
    const auto read = [&](const Slice& slice, int nth) {
      if (slice.count == 0) {
        return sent[messages.number(messages.source_of(place))][static_cast<std::size_t>(nth)];
      }
      return slice.buffer == Buffer::input ? std::to_string(place.rank)
                                           : cells[{place.rank, slice.buffer, slice.index(nth)}];
    };
    for (int nth = 0; is_outgoing(step.action) && nth < step.left.count; ++nth) {
      sent[messages.number(place)].push_back(read(step.left, nth));
    }
    const bool joins = step.action == Action::reduce || step.action == Action::receive_reduce;
    for (int nth = 0; nth < step.out.count; ++nth) {
      const std::string left = read(step.left, nth);
      cells[{place.rank, step.out.buffer, step.out.index(nth)}] =
          joins ? "(" + left + " " + read(step.right, nth) + ")" : left;
    }
  }
  std::set<std::string> expressions;
  for (int chunk = 0; chunk < schedules.front().chunks; ++chunk) {
    expressions.insert(cells.at({rank, Buffer::output, chunk}));
  }
  return expressions;
}

Problem inexact_problem(const Layout& layout, std::mt19937& random) {
  return {.collective = random() % 3 == 0 ? reduce : allreduce,
          .layout = &layout,
          .bytes = std::uint64_t{8} << random() % 22,
          .order = random() % 3 == 0 ? Order::rank : Order::same_bits};
}

Layout random_layout(std::mt19937& random) {
  const auto hosts = static_cast<int>(2 + random() % 7);
  return Layout::uniform(hosts, static_cast<int>(1 + random() % 4));
}

/// The same ranks on the same hosts, bound in blocks or in turn to caches and packages.
Layout bound_at_random(const Layout& layout, std::mt19937& random) {
  const auto in_a_row = static_cast<int>(1 + random() % 4);
  const auto caches = static_cast<int>(1 + random() % 4);
  std::vector<Place> places;
  for (int rank = 0; rank < layout.rank_count(); ++rank) {
    const int cache = layout.index_on_host(rank) / in_a_row % caches;
    places.push_back({.host = layout.host_of(rank), .cache = cache, .package = cache / 2});
  }
  return Layout{places};
}

void only_the_hosts_and_the_table_decide_the_order_of_a_sum(void** /*state*/) {
  std::mt19937 random{4};
  int steered = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const Layout layout = trial % 3 == 0 ? Layout::uniform(1, static_cast<int>(2 + random() % 30))
                                         : random_layout(random);
    const Problem problem = inexact_problem(layout, random);
    const Layout bound = bound_at_random(layout, random);
    Problem elsewhere = problem;
    elsewhere.layout = &bound;
    const Table table = parse_table(
        trial % 8 == 0
            ? "version = 1\n[[rule]]\ncollective = 'allreduce'\nalgorithm = 'ring:copies=1'"
            : "version = 1",
        "");
    const Pick plain = choose(problem, {.table = &table, .wire = WireKind::fabric}).pick;
    const Pick other =
        choose(elsewhere, {.table = &table,
                           .wire = WireKind::mpi,
                           .ranks_per_processor = static_cast<int>(1 + random() % 16),
                           .can_read_peers = true,
                           .timed_network = trial % 2 == 0 ? random_network(random) : untimed})
            .pick;
    const std::set<std::string> expressions = expressions_of_chunks(problem, plain);
    assert_true(expressions == expressions_of_chunks(elsewhere, other));
    if (expressions.size() > 1) {
      assert_int_equal(plain.parameters.get(Key::segment), other.parameters.get(Key::segment));
    }
    steered += plain == other ? 0 : 1;
  }
  assert_in_range(steered, 50, 399);
}

std::vector<Place> on_hosts(const std::vector<int>& hosts) {
  std::vector<Place> places(hosts.size());
  std::ranges::transform(hosts, places.begin(), [](int host) { return Place{.host = host}; });
  return places;
}

void no_measurement_of_the_network_changes_a_bit(void** /*state*/) {
  std::mt19937 random{7};
  const std::array layouts{
      Layout::uniform(3, 3), Layout{on_hosts({0, 0, 0, 1, 2, 2})},
      Layout{on_hosts({0, 1, 2, 0, 1, 2, 0})},
      Layout{on_hosts({0, 1, 2, 3, 4, 5, 6, 7, 8}), {Grid::Kind::torus, {3, 3}}}};
  int steered = 0;
  for (int trial = 0; trial < 600; ++trial) {
    const Layout& layout = layouts[random() % layouts.size()];
    const Problem problem{.collective = std::array{allreduce, reduce, scan, exscan}[random() % 4],
                          .layout = &layout,
                          .bytes = std::uint64_t{8} << random() % 22,
                          .order = Order::same_bits,
                          .has_shared_memory = random() % 4 != 0};
    const int rank = problem.collective == reduce ? 0 : layout.rank_count() - 1;
    const auto pick_on = [&](Timed network) {
      return choose(problem, {.table = &built_in_table(),
                              .wire = WireKind::fabric,
                              .is_wire_forced = true,
                              .timed_network = network})
          .pick;
    };
    const Pick plain = pick_on(untimed);
    const Pick other = pick_on(random_network(random));
    const std::set<std::string> expressions = expressions_of_chunks(problem, plain, rank);
    assert_true(expressions == expressions_of_chunks(problem, other, rank));
    if (expressions.size() > 1) {
      assert_int_equal(plain.parameters.get(Key::segment), other.parameters.get(Key::segment));
    }
    steered += plain.parameters.get(Key::across) != other.parameters.get(Key::across) ? 1 : 0;
  }
  assert_in_range(steered, 10, 599);
}

void a_sum_has_one_order_at_every_size_and_among_its_rivals(void** /*state*/) {
  std::mt19937 random{5};
  const Circumstances circumstances{
      .table = &built_in_table(), .wire = WireKind::fabric, .can_read_peers = true};
  std::set<std::string_view> names;
  for (int trial = 0; trial < 60; ++trial) {
    const Layout layout =
        bound_at_random(trial % 3 == 0 ? Layout::uniform(1, static_cast<int>(2 + random() % 30))
                                       : random_layout(random),
                        random);
    std::set<std::string> expressions;
    for (const Collective collective : {allreduce, reduce, reduce_scatter_block}) {
      for (const std::uint64_t bytes : {8U, 8U << 10, 4U << 20}) {
        const Problem problem{collective, &layout, bytes, Order::same_bits};
        const Pick chosen = choose(problem, circumstances).pick;
        std::vector<Pick> picks = rivals(problem, circumstances, chosen);
        picks.push_back(chosen);
        for (const Pick& pick : picks) {
          expressions.merge(expressions_of_chunks(problem, pick));
          names.insert(pick.algorithm->name);
        }
      }
    }
    assert_int_equal(expressions.size(), 1);
  }
  assert_in_range(names.size(), 7, 20);
}

void a_sum_in_another_order_races_only_ways_of_copying(void** /*state*/) {
  const Layout layout = Layout::uniform(1, 5);
  const Forced forced = parse_forced("allreduce=ring");
  const Circumstances circumstances{
      .table = &built_in_table(), .forced = &forced, .can_read_peers = true};
  Problem problem{allreduce, &layout, 4 << 20, Order::same_bits};
  Pick chosen = choose(problem, circumstances).pick;
  const std::vector<Pick> picks = rivals(problem, circumstances, chosen);
  assert_true(rivals(problem, circumstances, {}).empty());
  problem.order = Order::any;
  assert_in_range(rivals(problem, circumstances, chosen).size(), 4, 7);
  assert_false(rivals(problem, circumstances, {}).empty());
  chosen.parameters.set(Key::copies, 1);
  assert_true(picks == std::vector{chosen});
}

void a_single_copy_takes_long_segments(void** /*state*/) {
  const Forced forced = parse_forced("allgather=shared:copies=1");
  for (const auto& [ranks, bytes] : {std::pair{2, 1 << 20}, {256, 64 << 10}}) {
    const Layout layout = Layout::uniform(1, ranks);
    const Problem problem{Collective::allgather, &layout, 4 << 20};
    Circumstances circumstances{.table = &built_in_table(), .can_read_peers = true};
    const std::vector<Pick> picks = rivals(problem, circumstances,
                                           {find_algorithm(problem.collective, "shared"),
                                            {{Key::segment, 32 << 10}, {Key::window, 2}}});
    circumstances.forced = &forced;
    const Pick lending = choose(problem, circumstances).pick;
    assert_int_equal(lending.parameters.get(Key::segment), bytes);
    assert_int_equal(std::ranges::count(picks, lending), 1);
  }
}

void rivals_differ_and_serve_all_of_the_choices_sizes(void** /*state*/) {
  std::mt19937 random{6};
  const Circumstances circumstances{.table = &built_in_table(), .wire = WireKind::fabric};
  for (int trial = 0; trial < 300; ++trial) {
    const Layout layout =
        Layout::uniform(static_cast<int>(1 + random() % 4), static_cast<int>(2 + random() % 5));
    Problem problem{all_collectives[random() % collective_count], &layout,
                    random() % (2U << random() % 24)};
    const Choice choice = choose(problem, circumstances);
    std::set<std::string> seen = {format_pick(choice.pick)};
    for (const Pick& pick : rivals(problem, circumstances, choice.pick)) {
      problem.bytes = choice.most_bytes;
      assert_true(seen.insert(format_pick(pick)).second);
      assert_true(refusal_of(*pick.algorithm, problem, pick.parameters).empty());
      assert_true(pick.parameters.has(Key::segment) && pick.parameters.get(Key::copies) != 1);
    }
  }
}

void the_layouts_order_is_kept_in_few_rounds_and_in_few_bytes(void** /*state*/) {
  for (const int hosts : {3, 6, 13, 24}) {
    for (const int ranks_per_host : {1, 3}) {
      const Layout layout = Layout::uniform(hosts, ranks_per_host);
      const auto proved = [&](Collective collective, std::uint64_t bytes) {
        const Problem problem{collective, &layout, bytes, Order::same_bits};
        const Pick pick = pick_for(problem, untimed);
        assert_true(pick.algorithm->cost(problem, pick.parameters).keeps_layout_order);
        const Verdict verdict = check(*pick.algorithm, problem, pick.parameters);
        assert_string_equal(verdict.explanation().c_str(), "");
        return verdict.counted;
      };
      const auto load = [&](Collective collective) {
        const Cost cost = proved(collective, 256 << 20);
        return cost.over(Link::network).busiest / cost.chunks;
      };
      for (const Collective collective : {allreduce, reduce, reduce_scatter_block}) {
        assert_in_range(proved(collective, 8).over(Link::network).rounds, 1,
                        log_rounding_up(hosts) + 1);
      }
      assert_true(load(allreduce) < 2 && load(reduce) < 1.01);
      assert_true(load(reduce_scatter_block) < layout.rank_count());
    }
  }
}

}  // namespace
}  // namespace tutti

int main() {
  using namespace tutti;
  const CMUnitTest tests[] = {
      cmocka_unit_test(a_message_holds_a_link_for_a_millisecond_at_most),
      cmocka_unit_test(long_messages_go_in_the_way_that_was_timed_faster),
      cmocka_unit_test(a_long_latency_is_paid_once),
      cmocka_unit_test(a_window_covers_the_round_trip),
      cmocka_unit_test(no_measurement_of_the_network_changes_a_bit),
      cmocka_unit_test(a_longer_chain_gets_shorter_segments),
      cmocka_unit_test(a_slow_network_makes_exact_ops_encode),
      cmocka_unit_test(sums_are_not_packed_without_a_table),
      cmocka_unit_test(long_blocks_and_float_vectors_go_to_one_peer_at_a_time),
      cmocka_unit_test(a_sum_has_one_order_at_every_size_and_among_its_rivals),
      cmocka_unit_test(a_sum_in_another_order_races_only_ways_of_copying),
      cmocka_unit_test(a_single_copy_takes_long_segments),
      cmocka_unit_test(rivals_differ_and_serve_all_of_the_choices_sizes),
      cmocka_unit_test(the_layouts_order_is_kept_in_few_rounds_and_in_few_bytes),
      cmocka_unit_test(only_the_hosts_and_the_table_decide_the_order_of_a_sum),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
