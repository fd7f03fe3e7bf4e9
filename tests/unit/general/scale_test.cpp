// What the model's choices do on large hosts and in large jobs, by the checker's count.
#include "check/check.hpp"
#include "select/selector.hpp"
#include "unit_test.hpp"

namespace tutti {
namespace {

using enum Collective;

struct Processor {
  int cores;
  int per_cache;
  int per_numa_node;
};

constexpr std::array<Processor, 6> processors = {
    {{64, 8, 16}, {64, 4, 64}, {64, 64, 64}, {128, 8, 32}, {128, 16, 128}, {128, 128, 32}}};

/// Ranks fill one package and then the other, or take them in turn.
Layout two_packages(Processor processor, bool in_turn = false) {
  std::vector<Place> places;
  for (int rank = 0; rank < 2 * processor.cores; ++rank) {
    const int core = in_turn ? rank / 2 : rank % processor.cores;
    places.push_back({.cache = core / processor.per_cache,
                      .numa_node = core / processor.per_numa_node,
                      .package = in_turn ? rank % 2 : rank / processor.cores});
  }
  return Layout{places};
}

Pick pick_of(const Problem& problem, std::string_view force = "") {
  const Forced forced = parse_forced(force);
  return choose(problem, {.table = &built_in_table(), .forced = &forced, .wire = WireKind::fabric})
      .pick;
}

Verdict proved(const Problem& problem, const Pick& pick) {
  Verdict verdict = check(*pick.algorithm, problem, pick.parameters);
  assert_string_equal(verdict.explanation().c_str(), "");
  return verdict;
}

void a_short_allreduce_has_few_hops_and_few_readers(void** /*state*/) {
  for (const Processor processor : processors) {
    const Layout layout = two_packages(processor);
    for (const Order order : {Order::any, Order::same_bits}) {
      const Problem problem{allreduce, &layout, 8, order};
      for (const Pick& pick : {pick_of(problem), pick_of(problem, "allreduce=shared-tree")}) {
        assert_in_range(proved(problem, pick).counted.readers, 0, 16);
        assert_in_range(critical_hops(schedules_of(*pick.algorithm, problem, pick.parameters)), 2,
                        8);
      }
    }
  }
}

void a_long_allreduce_crosses_between_packages_once_each_way(void** /*state*/) {
  for (const Processor processor : processors) {
    for (const auto& [order, in_turn] : {std::pair{Order::same_bits, false}, {Order::any, true}}) {
      const Layout layout = two_packages(processor, in_turn);
      const Problem problem{allreduce, &layout, 4 << 20, order};
      const Verdict verdict = proved(problem, pick_of(problem));
      assert_int_equal(verdict.counts.cells_between_packages, 2 * verdict.counted.chunks);
    }
  }
}

void a_broadcast_takes_one_route_at_every_size(void** /*state*/) {
  const Layout layout = two_packages(processors[0]);
  for (const std::uint64_t bytes : {8U, 4U << 10, 4U << 20}) {
    const Problem problem{.collective = bcast, .layout = &layout, .bytes = bytes, .root = 77};
    const Verdict verdict = proved(problem, pick_of(problem));
    assert_int_equal(verdict.counts.cells_between_packages, 1);
    assert_int_equal(verdict.counted.readers, 7 + 1 + 3 + 1);
  }
}

void the_count_sees_a_flat_allreduce_for_what_it_is(void** /*state*/) {
  const Layout layout = two_packages({8, 4, 8});
  const Problem problem{allreduce, &layout, 1 << 20};
  const Verdict flat = proved(problem, pick_of(problem, "allreduce=shared:form=slices"));
  assert_int_equal(flat.counted.readers, 15);
  assert_int_equal(flat.counts.cells_between_packages, 16 * flat.counted.chunks);
  const Pick ring = pick_of(problem, "allreduce=ring");
  assert_int_equal(critical_hops(schedules_of(*ring.algorithm, problem, ring.parameters)), 30);
}

void long_calls_travel_in_long_messages_in_large_jobs(void** /*state*/) {
  for (const auto& [hosts, ranks_per_host] : {std::pair{8, 128}, {256, 64}}) {
    const Layout layout = Layout::uniform(hosts, ranks_per_host);
    for (const Collective collective : all_collectives) {
      Problem problem{collective, &layout, lacks_common_size(collective) ? 0U : 4U << 20};
      set_op(problem, OpKind::float_sum);
      if (collective == barrier) {
        continue;
      }
      const Pick pick = pick_of(problem);
      const MessageSizes sizes =
          message_sizes(*pick.algorithm, problem, pick.parameters, std::array{0, hosts - 1});
      if (sizes.network_bytes < 16 << 10 || sizes.shared_bytes < 8 << 10) {
        fail_msg("%s on %d hosts by %s: %lu bytes on the network and %lu in shared memory",
                 std::string{name_of(collective)}.c_str(), hosts, format_pick(pick).c_str(),
                 sizes.network_bytes, sizes.shared_bytes);
      }
    }
  }
}

void message_sizes_follow_the_segment(void** /*state*/) {
  const Layout layout = Layout::uniform(4, 2);
  const Problem problem{allreduce, &layout, 4 << 20};
  const Pick pick = pick_of(problem, "allreduce=hierarchy:across=ring:leaders=1:segment=1k");
  const MessageSizes sizes =
      message_sizes(*pick.algorithm, problem, pick.parameters, std::array{1});
  assert_int_equal(sizes.network_bytes, 1 << 10);
  assert_int_equal(sizes.shared_bytes, 4 << 10);
}

}  // namespace
}  // namespace tutti

int main() {
  using namespace tutti;
  const CMUnitTest tests[] = {
      cmocka_unit_test(a_short_allreduce_has_few_hops_and_few_readers),
      cmocka_unit_test(a_long_allreduce_crosses_between_packages_once_each_way),
      cmocka_unit_test(a_broadcast_takes_one_route_at_every_size),
      cmocka_unit_test(the_count_sees_a_flat_allreduce_for_what_it_is),
      cmocka_unit_test(long_calls_travel_in_long_messages_in_large_jobs),
      cmocka_unit_test(message_sizes_follow_the_segment),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
