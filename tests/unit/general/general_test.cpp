// What the general algorithms promise beyond being right, which `tutti check` proves: their counts,
// their traffic between hosts, and their size on many ranks.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "algorithms/hierarchy/cell_list.hpp"
#include "algorithms/patterns/grouping.hpp"
#include "check/check.hpp"
#include "schedule/dependencies.hpp"
#include "unit_test.hpp"

namespace tutti {
namespace {

using enum Collective;

Problem problem_on(const Layout& layout, Collective collective, Order order = Order::any) {
  return {.collective = collective,
          .layout = &layout,
          .bytes = lacks_common_size(collective) || collective == barrier ? 0U : 1U << 20,
          .order = reduces(collective) ? order : Order::any,
          .operation = Operation{Op::sum, order == Order::any ? Element::int64 : Element::float64}};
}

Verdict proved(const Problem& problem, std::string_view name, std::string_view settings = {}) {
  const Algorithm& algorithm = *find_algorithm(problem.collective, name);
  const Parameters parameters =
      settings.empty() ? Parameters{} : parse_parameters(settings, algorithm.parameters);
  assert_string_equal(std::string{refusal_of(algorithm, problem, parameters)}.c_str(), "");
  Verdict verdict = check(algorithm, problem, parameters);
  assert_string_equal(verdict.explanation().c_str(), "");
  return verdict;
}

/// Vectors, or blocks, through the busiest host's link.
double network_load(const Verdict& verdict) {
  return verdict.counted.over(Link::network).busiest / verdict.counted.chunks;
}

Layout on_hosts(const std::vector<int>& hosts) {
  std::vector<Place> places;
  places.reserve(hosts.size());
  for (const int host : hosts) {
    places.push_back({.host = host});
  }
  return Layout{places};
}

Layout round_robin(int hosts, int ranks) {
  std::vector<int> host_of(static_cast<std::size_t>(ranks));
  std::ranges::generate(host_of, [rank = 0, hosts]() mutable { return rank++ % hosts; });
  return on_hosts(host_of);
}

bool is_about(double value, double expected) { return std::abs(value - expected) < 1e-9; }

void assert_counts(const Verdict& verdict, int steps, int volume) {
  assert_int_equal(verdict.counts.steps, steps);
  assert_int_equal(verdict.counts.volume, volume);
}

void the_four_ring_allreduces_have_their_textbook_counts(void** /*state*/) {
  for (int p = 2; p <= 40; ++p) {
    const Layout layout = Layout::uniform(p, 1);
    const Problem problem = problem_on(layout, allreduce);
    assert_counts(proved(problem, "ring-gather"), p - 1, p - 1);
    assert_counts(proved(problem, "ring-add"), p - 1, p - 1);
    assert_counts(proved(problem, "ring-tree"), 2 * log_rounding_up(p), 2 * log_rounding_up(p));
    const Verdict ring = proved(problem, "ring");
    assert_counts(ring, 2 * (p - 1), 2 * (p - 1));
    assert_int_equal(ring.counted.chunks, p);
  }
}

void ring_add_refuses_float_sums_and_names_the_way_out(void** /*state*/) {
  const Layout layout = Layout::uniform(3, 1);
  const Problem problem = problem_on(layout, allreduce, Order::same_bits);
  assert_contains(std::string{refusal_of(*find_algorithm(allreduce, "ring-add"), problem, {})},
                  "ring-gather");
}

void circulant_and_bruck_take_lg_p_rounds_and_p_minus_1_blocks(void** /*state*/) {
  for (int p = 2; p <= 40; ++p) {
    const Layout layout = Layout::uniform(p, 1);
    const int lg = log_rounding_up(p);
    assert_counts(proved(problem_on(layout, reduce_scatter), "circulant"), lg, p - 1);
    assert_counts(proved(problem_on(layout, allgather), "bruck"), lg, p - 1);
    assert_counts(proved(problem_on(layout, allreduce), "circulant"), 2 * lg, 2 * (p - 1));
  }
}

void a_radix_trades_rounds_for_messages(void** /*state*/) {
  const Layout layout = Layout::uniform(64, 1);
  for (const auto& [radix, rounds] : {std::pair{2, 6}, {4, 3}, {8, 2}, {64, 1}}) {
    const std::string setting = "radix=" + std::to_string(radix);
    const Verdict sum = proved(problem_on(layout, allreduce), "recursive-multiplying", setting);
    assert_int_equal(sum.counts.steps, rounds);
    assert_int_equal(sum.counts.messages, (radix - 1) * rounds);
    const Verdict exchange = proved(problem_on(layout, alltoall), "bruck", setting);
    assert_int_equal(exchange.counts.messages, (radix - 1) * rounds);
    assert_int_equal(exchange.counts.cells, (64 - 64 / radix) * rounds);
  }
  assert_counts(proved(problem_on(layout, allreduce, Order::tree), "rabenseifner"), 12, 2 * 63);
}

void recursive_multiplying_keeps_the_tree_order_in_two_more_rounds_at_most(void** /*state*/) {
  for (int p = 2; p <= 40; ++p) {
    const Layout layout = Layout::uniform(p, 1);
    const Verdict verdict =
        proved(problem_on(layout, allreduce, Order::tree), "recursive-multiplying");
    assert_in_range(verdict.counts.steps, log_rounding_up(p), log_rounding_up(p) + 1);
  }
}

void long_data_moves_at_the_rate_bounds_in_every_order(void** /*state*/) {
  for (const int p : {2, 3, 4, 5, 8, 13}) {
    const Layout layout = Layout::uniform(p, 1);
    const auto load = [&](Collective collective, std::string_view name) {
      return network_load(proved(problem_on(layout, collective, Order::tree), name));
    };
    for (const Collective collective : {bcast, scan, exscan}) {
      assert_true(is_about(load(collective, "chain"), 1));
    }
    assert_true(is_about(load(reduce, "direct"), 1));
    assert_true(is_about(load(allreduce, "direct"), 2.0 * (p - 1) / p));
    for (const Collective collective : {gather, gatherv, scatter, scatterv, reduce_scatter}) {
      assert_true(is_about(load(collective, "direct"), p - 1));
    }
    assert_true(is_about(load(allgather, "ring"), p - 1));
    assert_true(is_about(load(alltoall, "pairwise"), p - 1));
  }
}

void a_long_gather_has_one_block_a_round_on_the_way(void** /*state*/) {
  const Layout layout = Layout::uniform(8, 1);
  const Problem problem = problem_on(layout, gather);
  assert_int_equal(variants_of(*find_algorithm(gather, "direct"), problem).size(), 1);
  assert_counts(proved(problem, "direct", "ports=1"), 7, 7);
}

void rings_and_chains_enter_each_host_once_wherever_ranks_lie(void** /*state*/) {
  const Layout layout = round_robin(4, 12);
  assert_true(is_about(network_load(proved(problem_on(layout, allgather), "ring")), 11));
  assert_true(is_about(network_load(proved(problem_on(layout, bcast), "chain")), 1));
  assert_true(is_about(network_load(proved(problem_on(layout, reduce), "chain")), 1));
}

void a_hierarchy_loads_links_as_one_rank_a_host_does(void** /*state*/) {
  for (const Layout& layout : {Layout::uniform(4, 2), Layout::uniform(4, 6), round_robin(4, 11),
                               on_hosts({0, 0, 0, 0, 0, 1, 2, 2, 3, 0})}) {
    for (const std::string leaders : {":leaders=1", ":leaders=2", ":leaders=5"}) {
      const auto load = [&](Collective collective, const std::string& across) {
        return network_load(proved(problem_on(layout, collective, Order::same_bits), "hierarchy",
                                   fmt::format("across={}{}", across, leaders)));
      };
      assert_true(is_about(load(allreduce, "ring"), 1.5));
      assert_true(is_about(load(bcast, "chain"), 1));
      assert_true(is_about(load(reduce, "chain"), 1));
      const int foreign_blocks = layout.rank_count() - layout.fewest_ranks_per_host();
      assert_true(load(allgather, "ring") <= foreign_blocks);
      assert_true(load(reduce_scatter, "ring") <= foreign_blocks);
    }
  }
}

void the_reproducible_order_adds_half_a_ring_for_each_further_subtree(void** /*state*/) {
  constexpr double ring_load = 1.5;
  for (const auto& [ranks, factor] :
       {std::pair{2, 1.0}, {8, 1.0}, {3, 1.5}, {6, 1.5}, {24, 1.5}, {5, 2.0}, {28, 2.0}}) {
    const Layout layout = Layout::uniform(4, ranks);
    const Verdict verdict =
        proved(problem_on(layout, allreduce, Order::tree), "hierarchy", "across=direct:leaders=2");
    assert_true(network_load(verdict) <= factor * ring_load);
  }
}

void a_hierarchy_runs_a_grids_algorithms_between_hosts(void** /*state*/) {
  const Layout layout = Layout::uniform(16, 2, {Grid::Kind::mesh, {4, 4}});
  const Verdict verdict =
      proved(problem_on(layout, alltoall), "hierarchy", "across=mesh-hybrid:levels=2");
  assert_int_equal(verdict.counts.load, 1);
}

/// The entries that need neither one host nor a grid, and send their data as it is.
Entries general_algorithms() {
  Entries entries = catalogue();
  std::erase_if(entries, [](const Algorithm& entry) {
    return entry.is_within_host ||
           std::set<std::string_view>{"postal",      "dimensions", "swing",     "torus",
                                      "mesh-hybrid", "max-digits", "packed-sum"}
               .contains(entry.name);
  });
  return entries;
}

Layout random_layout(std::mt19937& random) {
  std::vector<int> hosts;
  const auto least = 1 + random() % 5;
  for (int host = static_cast<int>(2 + random() % 5); host > 0; --host) {
    hosts.insert(hosts.end(), least + random() % 7, host);
  }
  if (random() % 3 == 0) {
    std::ranges::shuffle(hosts, random);
  }
  const auto per_cache = static_cast<int>(2 + random() % 9);
  std::vector<Place> places;
  places.reserve(hosts.size());
  for (int rank = 0; const int host : hosts) {
    places.push_back({.host = host, .cache = rank++ / per_cache % 3});
  }
  return Layout{places};
}

double most_cells_sent_within_a_host(const Problem& problem, std::span<const Schedule> schedules) {
  double most = 0;
  for (int rank = 0; rank < problem.rank_count(); ++rank) {
    double cells = 0;
    for (const Step& step : schedules[static_cast<std::size_t>(rank)].steps) {
      const bool is_local =
          step.action == Action::publish ||
          (step.action == Action::send && problem.layout->link(rank, step.peer) != Link::network);
      cells += is_local ? step.left.count : 0;
    }
    most = std::max(most, cells);
  }
  return most;
}

/// The segment size is derived from the stated traffic, so an understatement would overflow.
void random_placements_are_right_and_fit_their_shared_memory(void** /*state*/) {
  std::mt19937 random{20};
  const Entries entries = general_algorithms();
  for (int served = 0; served < 1500;) {
    const Algorithm& algorithm = entries[random() % entries.size()];
    const Layout layout = random_layout(random);
    Problem problem = problem_on(layout, algorithm.collective, static_cast<Order>(random() % 4));
    if (is_rooted(algorithm.collective)) {
      problem.root = static_cast<int>(random() % static_cast<unsigned>(layout.rank_count()));
    }
    const std::vector<Parameters> variants = variants_of(algorithm, problem);
    const Parameters parameters = variants[random() % variants.size()].with(
        {{Key::leaders, static_cast<std::int64_t>(1 + random() % 5)}});
    if (!refusal_of(algorithm, problem, parameters).empty()) {
      continue;
    }
    ++served;
    const std::vector<Schedule> schedules = schedules_of(algorithm, problem, parameters);
    const std::string fault = check(problem, schedules).explanation();
    const Cost cost = algorithm.cost(problem, parameters);
    // A cost holds for root 0. Another root's tree may differ, and the pool has room to spare.
    const double stated = posted_cells(cost) * (problem.root == 0 ? 1 : 2);
    const double sent = most_cells_sent_within_a_host(problem, schedules);
    if (!fault.empty() || sent > stated + 1) {
      fail_msg(
          "case %d, %s %s %s: sends %g cells within a host and states %g. %s", served,
          std::string{name_of(algorithm.collective)}.c_str(), std::string{algorithm.name}.c_str(),
          format_parameters(parameters, algorithm.parameters).c_str(), sent, stated, fault.c_str());
    }
  }
}

void every_collective_has_an_entry_that_refuses_nothing(void** /*state*/) {
  for (const Layout& layout : {Layout::uniform(1, 7), Layout::uniform(7, 1), round_robin(3, 7),
                               Layout::uniform(1000, 100)}) {
    for (const Collective collective : all_collectives) {
      const Problem problem = problem_on(layout, collective, Order::tree);
      assert_true(std::ranges::any_of(algorithms_for(collective), [&](const Algorithm* entry) {
        return refusal_of(*entry, problem, {}).empty();
      }));
    }
  }
}

std::size_t bytes_of(const Schedule& schedule) {
  const Dependencies dependencies = find_dependencies(schedule);
  return schedule.steps.size() * (sizeof(Step) + 2 * sizeof(int)) +
         schedule.scratch.size() * sizeof(Mirror) + dependencies.successors.size() * sizeof(int);
}

void schedules_for_4096_ranks_stay_small(void** /*state*/) {
  for (const Layout& layout : {Layout::uniform(4096, 1), Layout::uniform(64, 64)}) {
    for (const Algorithm& algorithm : general_algorithms()) {
      const Problem problem = problem_on(layout, algorithm.collective);
      for (const Parameters& parameters : variants_of(algorithm, problem)) {
        if (refusal_of(algorithm, problem, parameters).empty()) {
          assert_in_range(bytes_of(schedule_of(algorithm, problem, parameters, 2048)), 1, 3 << 20);
        }
      }
    }
  }
}

void parts_are_the_largest_subtrees(void** /*state*/) {
  const Layout layout = Layout::uniform(3, 7);
  const Grouping hosts = Grouping::of_hosts(problem_on(layout, allreduce, Order::tree));
  assert_int_equal(hosts.part_count({0, 1}), 3);  // 0-3, 4-5, 6
  assert_int_equal(hosts.part_count({2, 3}), 2);  // 14-15, and 16-20, where the tree ends
  assert_int_equal(hosts.part_count({0, 3}), 1);
  assert_int_equal(Grouping{problem_on(layout, allreduce)}.part_count({1, 20}), 1);
}

void a_cell_list_needs_no_copy_if_it_is_one_slice(void** /*state*/) {
  Builder builder{alltoall, 12, 0};
  const Slice strided = CellList{Buffer::input, {2, 3, 6, 7, 10}}.packed(builder);
  assert_true((strided == Slice{Buffer::input, 2, 5, 2, 4}));
  const Slice copied = CellList{Buffer::input, {0, 4, 8, 1, 5, 9}}.packed(builder);
  assert_true((copied == Slice{Buffer::scratch, 0, 6}));
  assert_int_equal(std::move(builder).finish().steps.size(), 2);
}

}  // namespace
}  // namespace tutti

int main() {
  using namespace tutti;
  const CMUnitTest tests[] = {
      cmocka_unit_test(the_four_ring_allreduces_have_their_textbook_counts),
      cmocka_unit_test(ring_add_refuses_float_sums_and_names_the_way_out),
      cmocka_unit_test(circulant_and_bruck_take_lg_p_rounds_and_p_minus_1_blocks),
      cmocka_unit_test(a_radix_trades_rounds_for_messages),
      cmocka_unit_test(recursive_multiplying_keeps_the_tree_order_in_two_more_rounds_at_most),
      cmocka_unit_test(long_data_moves_at_the_rate_bounds_in_every_order),
      cmocka_unit_test(a_long_gather_has_one_block_a_round_on_the_way),
      cmocka_unit_test(rings_and_chains_enter_each_host_once_wherever_ranks_lie),
      cmocka_unit_test(a_hierarchy_loads_links_as_one_rank_a_host_does),
      cmocka_unit_test(the_reproducible_order_adds_half_a_ring_for_each_further_subtree),
      cmocka_unit_test(a_hierarchy_runs_a_grids_algorithms_between_hosts),
      cmocka_unit_test(random_placements_are_right_and_fit_their_shared_memory),
      cmocka_unit_test(every_collective_has_an_entry_that_refuses_nothing),
      cmocka_unit_test(schedules_for_4096_ranks_stay_small),
      cmocka_unit_test(parts_are_the_largest_subtrees),
      cmocka_unit_test(a_cell_list_needs_no_copy_if_it_is_one_slice),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
