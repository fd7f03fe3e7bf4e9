#include "simulate/simulation.hpp"

#include <fmt/format.h>

#include <cmath>

#include "simulate/children.hpp"
#include "unit_test.hpp"

namespace tutti::simulate {
namespace {

using enum Collective;

constexpr double ts = 10e-6;
constexpr double tw = 1e-9;

/// Its hosts reduce and copy in no time.
Table table_with_gap(double gap) {
  Table table = built_in_table();
  table.costs = {};
  for (LinkEntry& link : table.links) {
    link.model = {.lines = {{.ts = ts, .tw = tw}}, .gap = gap};
  }
  return table;
}

Layout filled(std::string_view topology) {
  const Grid grid = parse_topology(topology).grid;
  return Layout::uniform(node_count(grid), 1, grid);
}

/// An empty `pick` is the computing switch.
double seconds_of(Problem problem, std::string_view pick, const Table& table = table_with_gap(0),
                  OpKind op = OpKind::float_sum) {
  set_op(problem, op);
  const Simulation simulation{problem, table};
  const Pick complete =
      pick.empty() ? Pick{} : simulation.candidates(parse_pick(problem.collective, pick)).front();
  return simulation.run({complete}).front().simulated.value_or(NAN);
}

void expect_near(double found, double expected, double tolerance = 1e-5) {
  if (!(std::abs(found - expected) <= tolerance * expected)) {
    fail_msg("%.9g is not %.9g", found, expected);
  }
}

void uncontended_schedules_take_their_formulas(void**) {
  const Layout hosts = Layout::uniform(8, 1);
  const double m = 8192 * tw;
  expect_near(seconds_of({allgather, &hosts, 8192}, "ring"), 7 * (ts + m));
  expect_near(seconds_of({alltoall, &hosts, 8192}, "pairwise:ports=1"), 7 * (ts + m));
  expect_near(seconds_of({alltoallv, &hosts, 8192}, "pairwise:ports=7"), ts + 7 * m);
  expect_near(seconds_of({allreduce, &hosts, 8192}, "ring"), 14 * (ts + m / 8));
  expect_near(seconds_of({allreduce, &hosts, 8192}, "rabenseifner"), 6 * ts + 1.75 * m);
  expect_near(seconds_of({barrier, &hosts}, "postal:ports=1:latency=1"), 3 * ts);
}

void segments_follow_each_other_through_the_window(void**) {
  const Layout hosts = Layout::uniform(8, 1);
  const Problem problem{bcast, &hosts, 32 << 15};
  const double segment = (1 << 15) * tw;
  expect_near(seconds_of(problem, "chain:segment=32k:window=1"), (32 + 6) * (ts + segment));
  expect_near(seconds_of(problem, "chain:segment=32k:window=4"), 7 * ts + (32 + 6) * segment);
}

void hosts_take_time_for_messages_and_sums(void**) {
  const Layout hosts = Layout::uniform(8, 1);
  Table table = table_with_gap(4e-6);
  const double last_of_seven = 6 * 4e-6 + ts + 8 * tw;
  expect_near(seconds_of({scatter, &hosts, 8}, "direct:ports=7", table), last_of_seven);
  expect_near(seconds_of({gatherv, &hosts, 8}, "direct", table), last_of_seven, 0.01);
  table.costs.reduce_per_byte = 5e-9;
  expect_near(seconds_of({allreduce, &hosts, 1000}, "recursive-multiplying:radix=2", table),
              3 * (ts + 1000 * (tw + 5e-9)));
}

void messages_share_the_channels_of_their_routes(void**) {
  const auto blocks_on = [](std::string_view topology) {
    const Layout layout = filled(topology);
    const double seconds = seconds_of({alltoall, &layout, 1000}, "torus:form=bottom-up:barriers=0");
    return (seconds - 2 * ts) / (1000 * tw);
  };
  // Two swaps of two blocks. In the second, two pairs cross the middle of a line.
  expect_near(blocks_on("mesh:4"), 6);
  expect_near(blocks_on("ring:4"), 4);
}

void encoded_messages_are_shorter(void**) {
  const Layout hosts = Layout::uniform(4, 1);
  const Problem problem{allreduce, &hosts, 8 << 20};
  expect_near(seconds_of(problem, "max-digits", table_with_gap(0), OpKind::min_max),
              (8 << 20) * tw * 9 / 8, 0.05);
}

void a_computing_switch_reduces_at_the_rate_of_a_link(void**) {
  const Layout hosts = Layout::uniform(16, 1);
  expect_near(seconds_of({allreduce, &hosts, 1000}, ""), 2 * (ts + 1000 * tw));
  expect_near(seconds_of({barrier, &hosts}, ""), 2 * ts);
  for (const Collective collective : {allreduce, reduce, bcast, scan}) {
    expect_near(seconds_of({collective, &hosts, 8 << 20}, ""), (8 << 20) * tw, 0.02);
  }
  expect_near(seconds_of({gather, &hosts, 1 << 20}, ""), 15 * (1 << 20) * tw, 0.02);
}

void bounds_follow_the_narrowest_cut(void**) {
  for (const auto& [topology, blocks] : {std::pair{"mesh:16x16", 1024},
                                         {"torus:16x16", 512},
                                         {"torus:8x8x8", 512},
                                         {"mesh:4x8", 64},
                                         {"torus:4x4", 15}}) {
    const Layout layout = filled(topology);
    expect_near(least_volume({alltoall, &layout}), blocks);
  }
  // In the postal model with one port and a latency of 2, news reaches 16 hosts in 7 rounds.
  const Layout hosts = Layout::uniform(16, 1);
  const Timing timing{table_with_gap(ts / 2).machine(WireKind::fabric)};
  expect_near(least_seconds({barrier, &hosts}, timing), 7 * ts / 2);
}

void every_candidate_runs_and_none_beats_the_bound(void**) {
  const Layout layout = filled("mesh:2x3");
  const Table table = table_with_gap(4e-6);
  for (const Collective collective : all_collectives) {
    Problem problem{collective, &layout, collective == scan ? 8U : 100000U};
    set_op(problem, OpKind::min_max);
    const Simulation simulation{problem, table};
    const std::vector<Outcome> outcomes = simulation.run(simulation.candidates());
    assert_int_equal(std::ranges::count(outcomes, simulation.choice().pick, &Outcome::pick), 1);
    for (const Outcome& outcome : outcomes) {
      if (outcome.simulated.value_or(0) < simulation.bound() * (1 - 1e-6)) {
        fail_msg("%s %s beats the bound", name_of(collective).data(),
                 format_pick(outcome.pick).c_str());
      }
    }
  }
}

void a_direct_exchange_keeps_the_middle_cut_busy(void**) {
  const Layout mesh = filled("mesh:6x6");
  expect_near(seconds_of({alltoall, &mesh, 8192}, "mesh-hybrid:levels=0:barriers=0"),
              ts + 54 * 8192 * tw, 0.15);
}

void a_failed_child_is_an_error(void**) {
  const auto job = [](std::size_t index) -> std::optional<double> {
    return index == 2 ? throw std::runtime_error{"on purpose"} : 1.0;
  };
  assert_true(in_child_processes(2, job, [](std::size_t) {}) ==
              std::vector<std::optional<double>>(2, 1.0));
  assert_contains(error_of([&] { in_child_processes(5, job, [](std::size_t) {}); }), "failed");
}

}  // namespace
}  // namespace tutti::simulate

int main() {
  using namespace tutti::simulate;
  const CMUnitTest tests[] = {cmocka_unit_test(uncontended_schedules_take_their_formulas),
                              cmocka_unit_test(segments_follow_each_other_through_the_window),
                              cmocka_unit_test(hosts_take_time_for_messages_and_sums),
                              cmocka_unit_test(messages_share_the_channels_of_their_routes),
                              cmocka_unit_test(encoded_messages_are_shorter),
                              cmocka_unit_test(a_computing_switch_reduces_at_the_rate_of_a_link),
                              cmocka_unit_test(bounds_follow_the_narrowest_cut),
                              cmocka_unit_test(every_candidate_runs_and_none_beats_the_bound),
                              cmocka_unit_test(a_direct_exchange_keeps_the_middle_cut_busy),
                              cmocka_unit_test(a_failed_child_is_an_error)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
