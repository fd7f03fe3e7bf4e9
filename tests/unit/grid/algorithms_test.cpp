#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "algorithms/flat/postal_plan.hpp"
#include "algorithms/patterns/meter.hpp"
#include "check/proofs.hpp"
#include "unit_test.hpp"

namespace tutti {
namespace {

using enum Collective;

/// Keeps the steps of the schedule with barriers, but is too rare for one to occur.
constexpr std::string_view in_step = "barriers=65536";

Layout filled(std::string_view topology, int ranks_per_host = 1) {
  const Grid grid = parse_topology(topology).grid;
  return Layout::uniform(node_count(grid), ranks_per_host, grid);
}

Layout on_nodes(std::string_view topology, const std::vector<int>& node_of_rank) {
  std::vector<Place> places;
  places.reserve(node_of_rank.size());
  for (const int node : node_of_rank) {
    places.push_back({.host = node});
  }
  return Layout{places, parse_topology(topology).grid};
}

struct Trial {
  Trial(Collective collective, std::string_view name, std::string_view settings,
        const Layout& layout, Order order = Order::same_bits)
      : algorithm(*find_algorithm(collective, name)),
        parameters(parse_parameters(settings, algorithm.parameters)),
        problem{.collective = collective, .layout = &layout, .bytes = 8, .order = order} {}

  [[nodiscard]] std::string refusal() const {
    return std::string{refusal_of(algorithm, problem, parameters)};
  }

  [[nodiscard]] std::string title() const {
    return fmt::format("{} {}:{} for {} ranks on {}", name_of(problem.collective), algorithm.name,
                       format_parameters(parameters, algorithm.parameters), problem.rank_count(),
                       describe(problem.layout->grid()));
  }

  Verdict prove() const {  // NOLINT(modernize-use-nodiscard): the proof is its main effect.
    assert_string_equal(refusal().c_str(), "");
    Verdict verdict = check(algorithm, problem, parameters);
    if (!verdict.is_sound()) {
      fail_msg("%s: %s", title().c_str(), verdict.explanation().c_str());
    }
    return verdict;
  }

  /// Too many ranks for a quick proof are only counted.
  [[nodiscard]] Verdict count() const {
    if (problem.rank_count() <= 256) {
      return prove();
    }
    std::vector<Schedule> schedules(static_cast<std::size_t>(problem.rank_count()));
    for (int rank = 0; Schedule & schedule : schedules) {
      schedule.steps = schedule_of(algorithm, problem, parameters, rank++).steps;
    }
    Verdict verdict;
    verdict.counted = tutti::count(problem, schedules, verdict.counts);
    return verdict;
  }

  void expect_exact_network_cost(const Verdict& verdict) const {
    const auto figures = [](const Cost& cost) {
      const Traffic& traffic = cost.over(Link::network);
      return fmt::format("{} rounds, volume {}, {} messages, busiest {}", traffic.rounds,
                         traffic.volume, traffic.messages, traffic.busiest);
    };
    const std::string stated = figures(algorithm.cost(problem, parameters));
    if (stated != figures(verdict.counted)) {
      fail_msg("%s: stated %s; counted %s", title().c_str(), stated.c_str(),
               figures(verdict.counted).c_str());
    }
  }

  const Algorithm& algorithm;
  Parameters parameters;
  Problem problem;
};

struct Row {
  std::string_view topology;
  std::string_view settings;
  long steps;
  long volume;
  long load = 1;
  long messages = 0;  ///< 0 where it is not stated.
};

void expect_counts(std::string_view name, std::string_view settings,
                   std::initializer_list<Row> rows) {
  for (const Row& row : rows) {
    const Layout layout = filled(row.topology);
    const Trial trial{alltoall, name, fmt::format("{}:{}", settings, row.settings), layout};
    const Verdict verdict = trial.count();
    const Counts& counts = verdict.counts;
    if (counts.steps != row.steps || counts.volume != row.volume || counts.load != row.load ||
        (row.messages != 0 && counts.messages != row.messages)) {
      fail_msg("%s: %ld steps, volume %ld, load %ld, %ld messages", trial.title().c_str(),
               counts.steps, counts.volume, counts.load, counts.messages);
    }
    trial.expect_exact_network_cost(verdict);
  }
}

void postal_takes_the_least_rounds(void**) {
  static constexpr std::array members = {2, 4, 7, 16, 64, 100, 1000};
  struct Rounds {
    int ports;
    int latency;
    std::array<int, members.size()> by_members;
  };
  for (const Rounds& row : {Rounds{1, 1, {1, 2, 3, 4, 6, 7, 10}},
                            {2, 1, {1, 2, 2, 3, 4, 5, 7}},
                            {3, 1, {1, 1, 2, 2, 3, 4, 5}},
                            {1, 2, {2, 4, 5, 7, 10, 11, 16}},
                            {2, 2, {2, 3, 4, 5, 7, 8, 11}},
                            {1, 3, {3, 5, 7, 9, 13, 14, 20}},
                            {4, 4, {4, 4, 5, 7, 9, 10, 14}}}) {
    for (std::size_t column = 0; column < members.size(); ++column) {
      assert_int_equal(PostalPlan(members[column], row.ports, row.latency).round_count(),
                       row.by_members[column]);
    }
  }
}

void postal_plans_are_as_worked_out(void**) {
  const auto spell = [](const PostalPlan& plan) {
    std::string text;
    for (int round = 1; round <= plan.round_count(); ++round) {
      for (const PostalPlan::Message& message : plan.sent_in(round)) {
        text += fmt::format("{}{} ", message.distance, message.has_own ? "w" : "");
      }
      text += '|';
    }
    return text;
  };
  assert_true(spell({6, 1, 1}) == "1w |1 |3w |");
  assert_true(spell({10, 2, 2}) == "1w 2w |3w 4w |5w 7 ||");
  assert_true(spell({12, 2, 2}) == "1w 2w ||3w 5 |7 9 ||");
}

void postal_is_right_for_any_ports_and_latency(void**) {
  for (const int ranks : {2, 3, 6, 10, 12, 17, 33}) {
    const Layout layout = Layout::uniform(ranks, 1);
    for (const int ports : {1, 2, 3, 4, 7}) {
      for (const int latency : {1, 2, 3, 4, 6}) {
        const std::string settings = fmt::format("ports={}:latency={}", ports, latency);
        for (const Trial& trial : {Trial{allreduce, "postal", settings, layout, Order::any},
                                   Trial{allreduce, "postal", settings, layout, Order::tree},
                                   Trial{allgather, "postal", settings, layout},
                                   Trial{barrier, "postal", settings, layout}}) {
          trial.expect_exact_network_cost(trial.prove());
        }
      }
    }
  }
}

void mesh_hybrids_keep_one_message_to_a_channel(void**) {
  expect_counts("mesh-hybrid", in_step,
                {{"mesh:4x4", "levels=0", 16, 16, 1, 15},
                 {"mesh:4x4", "levels=2", 4, 32, 1, 4},
                 {"mesh:8x8", "levels=0", 128, 128, 1, 63},
                 {"mesh:8x8", "levels=1", 34, 192, 1, 17},
                 {"mesh:8x8", "levels=3", 8, 256, 1, 6},
                 {"mesh:12x12", "levels=0", 432, 432, 1, 143},
                 {"mesh:16x16", "levels=0", 1024, 1024, 1, 255},
                 {"mesh:16x16", "levels=1", 258, 1280, 1, 65},
                 {"mesh:16x16", "levels=2", 68, 1536, 1, 19},
                 {"mesh:16x16", "levels=4", 16, 2048, 1, 8},
                 {"mesh:32x32", "levels=2", 516, 10240, 1, 67},
                 {"mesh:32x32", "levels=3", 136, 12288, 1, 21},
                 {"mesh:32x32", "levels=5", 32, 16384, 1, 10}});
}

void the_model_picks_more_levels_as_start_ups_grow(void**) {
  const Layout layout = filled("mesh:16x16");
  const auto best_levels = [&](double ts_in_blocks) {
    Machine machine;
    machine.links.fill({.lines = {{.ts = ts_in_blocks * 8, .tw = 1}}});
    const std::array choices = {0, 1, 2, 4};
    return *std::ranges::min_element(choices, {}, [&](int levels) {
      const Trial trial{alltoall, "mesh-hybrid",
                        fmt::format("levels={}:{}:segment=8", levels, in_step), layout};
      return predict_seconds(trial.algorithm.cost(trial.problem, trial.parameters), trial.problem,
                             trial.parameters, machine);
    });
  };
  for (const auto& [ts_in_blocks, levels] :
       {std::pair{0.33, 0}, {0.34, 1}, {1.34, 1}, {1.36, 2}, {9.84, 2}, {9.86, 4}}) {
    assert_int_equal(best_levels(ts_in_blocks), levels);
  }
}

void folding_keeps_one_message_to_a_channel(void**) {
  expect_counts("torus", "form=bottom-up",
                {{"torus:4x4", "fold=1", 4, 32},
                 {"torus:8x8", "fold=1", 6, 192},
                 {"torus:16x16", "fold=1", 9, 1920},
                 {"torus:32x32", "fold=1", 12, 16896},
                 {"torus:64x64", "fold=1", 15, 141312},
                 {"torus:4x4x4", "fold=1", 6, 192},
                 {"torus:8x8x8", "fold=1", 9, 2304},
                 {"torus:16x16x16", "fold=1", 13, 43008},
                 {"mesh:8x8", "fold=1", 7, 352},
                 {"mesh:16x16", "fold=1", 10, 3200},
                 {"torus:16x16", "fold=0", 8, 1024, 2}});
  const Layout layout = filled("torus:16x16");
  const Trial unfolded{alltoall, "torus", "fold=0", layout};
  assert_int_equal(
      unfolded.algorithm.cost(unfolded.problem, unfolded.parameters).over(Link::network).volume,
      1536);
}

void shift_and_doubling_serve_any_sides(void**) {
  expect_counts("torus", "form=shift",
                {{"torus:3x5", "", 6, 45},
                 {"torus:6x6", "", 10, 180},
                 {"torus:12x12", "", 22, 1584},
                 {"torus:3x4x5", "", 9, 270},
                 {"torus:6x6x6", "", 15, 1620},
                 {"mesh:6x6", "", 10, 180}});
  expect_counts("torus", "form=doubling",
                {{"torus:3x5", "", 5, 25, 2},
                 {"torus:6x6", "", 6, 84, 2},
                 {"torus:12x12", "", 8, 480, 4},
                 {"torus:3x4x5", "", 7, 160, 2},
                 {"torus:6x6x6", "", 9, 756, 2}});
}

constexpr std::array<std::pair<Collective, std::string_view>, 5> lattice_entries = {
    {{alltoall, "mesh-hybrid"},
     {alltoall, "torus"},
     {allgather, "dimensions"},
     {allreduce, "dimensions"},
     {allreduce, "swing"}}};

/// Proves every variant that serves the layout, and lists the entries that do.
std::string prove_all(const Layout& layout, bool costs_are_exact = true) {
  std::vector<std::string> served;
  for (const auto& [collective, name] : lattice_entries) {
    Trial trial{collective, name, "", layout};
    if (!trial.refusal().empty()) {
      continue;
    }
    served.push_back(fmt::format("{}={}", name_of(collective), name));
    for (const Parameters& variant : variants_of(trial.algorithm, trial.problem)) {
      trial.parameters = variant;
      const Verdict verdict = trial.prove();
      if (costs_are_exact) {
        trial.expect_exact_network_cost(verdict);
      }
    }
  }
  return fmt::to_string(fmt::join(served, " "));
}

const std::string all_but_swing =
    "alltoall=mesh-hybrid alltoall=torus allgather=dimensions allreduce=dimensions";
const std::string all_entries = all_but_swing + " allreduce=swing";

void other_shapes_are_served(void**) {
  assert_true(prove_all(filled("mesh:4x8")) == all_entries);
  assert_true(prove_all(filled("torus:8x4")) == all_entries);
  assert_true(prove_all(filled("mesh:6x6")) == all_but_swing);
  assert_true(prove_all(filled("torus:6x6")) == all_but_swing);
  assert_true(prove_all(filled("ring:7")) ==
              "alltoall=torus allgather=dimensions allreduce=dimensions");
  const Layout layout = filled("mesh:6x6");
  assert_contains(Trial{alltoall, "mesh-hybrid", "levels=2", layout}.refusal(), "divides");
  assert_contains(Trial{alltoall, "mesh-hybrid", "barriers=1", layout}.refusal(), "multiple of 4");
  assert_contains(Trial{alltoall, "torus", "form=bottom-up", layout}.refusal(), "powers of two");
}

void the_manual_lists_what_serves_each_shape(void**) {
  const auto levels_on = [](std::string_view topology, std::string_view barriers) {
    const Layout layout = filled(topology);
    std::string served;
    for (int levels = 0; levels < 6; ++levels) {
      const Trial trial{alltoall, "mesh-hybrid", fmt::format("levels={}:{}", levels, barriers),
                        layout};
      served += trial.refusal().empty() ? std::to_string(levels) : "";
    }
    return served;
  };
  for (const auto& [topology, freely, in_turns] : {std::tuple{"mesh:16x16", "01234", "0124"},
                                                   {"mesh:4x8", "012", ""},
                                                   {"torus:12x12", "012", "0"},
                                                   {"mesh:6x6", "01", ""},
                                                   {"torus:3x5", "0", ""},
                                                   {"torus:8x8x8", "", ""}}) {
    assert_true(levels_on(topology, "barriers=0") == freely);
    assert_true(levels_on(topology, in_step) == in_turns);
  }
  assert_true(prove_all(filled("torus:3x5")) == all_but_swing);
  assert_contains(Trial{alltoall, "torus", "", Layout::uniform(32, 64)}.refusal(), "hierarchy");
}

void hosts_may_have_several_ranks_in_any_order(void**) {
  assert_true(prove_all(filled("mesh:4x4", 3)) == all_entries);
  std::mt19937 random{4};
  for (const std::string_view topology : {"torus:4x4", "mesh:2x8"}) {
    std::vector<int> nodes(32);
    std::ranges::generate(nodes, [rank = 0]() mutable { return rank++ % 16; });
    assert_true(prove_all(on_nodes(topology, nodes)) == all_entries);
    std::ranges::shuffle(nodes, random);
    assert_true(prove_all(on_nodes(topology, nodes)) == all_entries);
  }
  Trial{alltoall, "torus", "fold=1:barriers=2", filled("mesh:8x8", 2)}.prove();
  Trial{alltoall, "mesh-hybrid", "levels=1:barriers=3", filled("mesh:8x8", 2)}.prove();
  assert_true(prove_all(on_nodes("mesh:2x2", {0, 0, 0, 1, 1, 2, 2, 3, 3, 3, 3})) ==
              "allreduce=dimensions allreduce=swing");
}

void a_box_of_the_grid_is_a_grid(void**) {
  assert_true(prove_all(on_nodes("mesh:4x4", {5, 6, 9, 10})) == all_entries);
  assert_true(prove_all(on_nodes("torus:4x4x4", {0, 1, 2, 16, 17, 18})) == all_but_swing);
  assert_true(prove_all(on_nodes("mesh:4x4", {0, 2, 8, 10})) == all_entries);
  const Layout across_the_seam = on_nodes("ring:16", {0, 1, 2, 15});
  assert_int_equal(Trial(alltoall, "torus", "", across_the_seam).prove().counts.load, 2);
  assert_true(prove_all(on_nodes("mesh:4x4", {0, 1, 2, 3, 4, 5})).empty());
}

void without_a_grid_no_step_is_idle(void**) {
  const Layout host = Layout::uniform(1, 64);
  const Counts counts = Trial{alltoall, "mesh-hybrid", "levels=1:barriers=1", host}.prove().counts;
  assert_true(counts.steps == 17 && counts.messages == 17 && counts.cells == 64 + 15 * 4);
  Trial{alltoall, "torus", "fold=1", Layout::uniform(256, 1)}.prove();
  assert_true(prove_all(Layout::uniform(16, 1)) == all_entries);
  assert_true(prove_all(Layout::uniform(3, 4), false) == all_but_swing);
  assert_true(prove_all(on_nodes("switch", {0, 1, 0, 1, 0, 1, 0, 1, 0, 1}), false) ==
              all_but_swing);
}

void rings_and_swing_spare_the_channels(void**) {
  const Layout mesh = filled("mesh:5x7");
  assert_int_equal(Trial(allreduce, "dimensions", "", mesh).prove().counts.load, 1);
  assert_int_equal(Trial(allgather, "dimensions", "", mesh).prove().counts.load, 1);
  // Offsets 1, -1, 3, -5 and 11, with half of the nodes going each way.
  const Layout ring = filled("ring:32");
  assert_int_equal(Trial(allreduce, "swing", "", ring).prove().counts.load, 6);
}

void other_algorithms_pay_for_shared_channels(void**) {
  const auto charged = [](const Layout& layout, Spread spread) {
    const double others = layout.rank_count() - 1;
    Cost cost;
    cost.over(Link::network) = {others, others, others, others};
    return on_shared_links(cost, layout, spread).over(Link::network);
  };
  assert_float_equal(charged(Layout::uniform(64, 1), Spread::all_pairs).busiest, 63, 0);
  assert_float_equal(charged(filled("ring:64"), Spread::neighbours).busiest, 63, 0);
  // The middle cut: a^3/4 on a mesh, and half of that on a torus.
  assert_float_equal(charged(filled("mesh:8x8"), Spread::all_pairs).busiest, 128, 1e-3);
  assert_float_equal(charged(filled("mesh:16x16"), Spread::all_pairs).busiest, 1024, 150);
  assert_float_equal(charged(filled("torus:32x32"), Spread::all_pairs).busiest, 4096, 1200);
}

}  // namespace
}  // namespace tutti

int main() {
  using namespace tutti;
  const CMUnitTest tests[] = {cmocka_unit_test(postal_takes_the_least_rounds),
                              cmocka_unit_test(postal_plans_are_as_worked_out),
                              cmocka_unit_test(postal_is_right_for_any_ports_and_latency),
                              cmocka_unit_test(mesh_hybrids_keep_one_message_to_a_channel),
                              cmocka_unit_test(the_model_picks_more_levels_as_start_ups_grow),
                              cmocka_unit_test(folding_keeps_one_message_to_a_channel),
                              cmocka_unit_test(shift_and_doubling_serve_any_sides),
                              cmocka_unit_test(other_shapes_are_served),
                              cmocka_unit_test(the_manual_lists_what_serves_each_shape),
                              cmocka_unit_test(hosts_may_have_several_ranks_in_any_order),
                              cmocka_unit_test(a_box_of_the_grid_is_a_grid),
                              cmocka_unit_test(without_a_grid_no_step_is_idle),
                              cmocka_unit_test(rings_and_swing_spare_the_channels),
                              cmocka_unit_test(other_algorithms_pay_for_shared_channels)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
