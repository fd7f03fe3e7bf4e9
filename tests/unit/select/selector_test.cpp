#include "select/selector.hpp"

#include <random>

#include "select/candidates.hpp"
#include "tests.hpp"
#include "unit_test.hpp"

namespace tutti {
namespace {

/// A float sum, until a test changes it.
struct Call {
  Call(int hosts, int ranks_per_host, const std::string& rules = "", std::string_view force = "")
      : layout(Layout::uniform(hosts, ranks_per_host)),
        table(parse_table("version = 1\n" + rules, "")),
        forced(parse_forced(force)),
        circumstances{&table, &forced, hosts > 1 ? WireKind::fabric : WireKind::none} {
    set_op(problem, OpKind::float_sum);
  }

  Choice at(std::uint64_t bytes) {
    problem.bytes = bytes;
    return choose(problem, circumstances);
  }
  std::string name_at(std::uint64_t bytes) { return format_pick({at(bytes).pick.algorithm}); }

  Layout layout;
  Table table;
  Forced forced;
  Circumstances circumstances;
  Problem problem{.layout = &layout};
};

#define assert_chooses(call, bytes, name) assert_string_equal((call).name_at(bytes).c_str(), name)

constexpr const char* all_host = "[[rule]]\nalgorithm = 'host'\n";

void the_model_takes_the_short_exchange_to_its_limit(void**) {
  Call call{1, 2};
  assert_chooses(call, 8, "short");
  assert_chooses(call, 4096, "short");
  assert_chooses(call, 4097, "shared");
  Call uneven{1, 4, "", "alltoall=short"};
  uneven.problem.collective = Collective::alltoall;
  assert_chooses(uneven, 4096 / 3, "short");
  assert_string_not_equal(uneven.name_at(4096 / 3 + 1).c_str(), "short");
}

void forcing_comes_before_rules_and_rules_before_the_model(void**) {
  assert_chooses(Call(1, 2, all_host), 8, "host");
  assert_chooses(Call(1, 2, all_host, "allreduce=ring"), 8, "ring");
  assert_chooses(Call(1, 2, all_host, "bcast=short"), 8, "host");
  assert_contains(Call(1, 2, all_host).at(8).reason, "line 2");
}

void a_rule_holds_only_where_it_says(void**) {
  const std::string rule =
      "[[rule]]\ncollective = 'allreduce'\nhosts = '2..4'\nranks_per_host = 2\nop = 'float-sum'\n"
      "transport = 'fabric'\nmin_size = 100\nmax_size = 1000\nalgorithm = 'host'\n";
  const auto is_host = [](auto&& call, std::uint64_t bytes) {
    return call.name_at(bytes) == "host";
  };
  Call call{4, 2, rule};
  assert_true(is_host(call, 100) && is_host(call, 1000));
  assert_false(is_host(call, 99) || is_host(call, 1001));
  assert_false(is_host(Call(5, 2, rule), 500) || is_host(Call(4, 1, rule), 500));
  call.circumstances.wire = WireKind::mpi;
  assert_false(is_host(call, 500));
  call.circumstances.wire = WireKind::fabric;
  set_op(call.problem, OpKind::min_max);
  assert_false(is_host(call, 500));
}

void what_cannot_serve_gives_way(void**) {
  const std::string rules = "[[rule]]\nalgorithm = 'short'\n[[rule]]\nalgorithm = 'ring'\n";
  Call call{1, 2, rules, "allreduce=short"};
  assert_true(call.at(8).complaint.empty());
  assert_chooses(call, 1 << 20, "ring");
  assert_contains(call.at(1 << 20).complaint, "allreduce=short");
  assert_true(call.at(1 << 20).complaint == call.at(1 << 16).complaint);

  Call adding{4, 1, "", "allreduce=ring-add"};
  assert_chooses(adding, 64, "ring-gather");
  set_op(adding.problem, OpKind::integer_sum);
  assert_chooses(adding, 64, "ring-add");
}

void given_parameters_are_kept_and_the_rest_are_chosen(void**) {
  const Parameters chosen = Call(1, 8, "", "allreduce=shared:window=3").at(1 << 20).pick.parameters;
  assert_int_equal(chosen.get(Key::window), 3);
  assert_true(chosen.has(Key::segment));
  assert_contains(format_pick(Call(1, 8, "", "allreduce=shared").at(1 << 20).pick), "form=slices");
  assert_contains(format_pick(Call(1, 8, "", "allreduce=shared:form=whole").at(1 << 20).pick),
                  "form=whole");
}

void one_copy_needs_the_right_to_read_peers(void**) {
  Call call{1, 2, "", "allreduce=shared:copies=1"};
  assert_int_equal(call.at(1 << 20).pick.parameters.get(Key::copies), 2);
  assert_contains(call.at(1 << 20).complaint, "copies=1");
  call.circumstances.can_read_peers = true;
  assert_int_equal(call.at(1 << 20).pick.parameters.get(Key::copies), 1);
}

void an_objection_to_the_host_yields_only_to_force(void**) {
  Call ruled{1, 2, all_host};
  ruled.circumstances.host_objection = "it saturates";
  assert_chooses(ruled, 8, "short");
  assert_contains(ruled.at(8).reason, "it saturates");
  Call reproducible{1, 2, all_host};
  reproducible.problem.order = Order::tree;
  assert_chooses(reproducible, 8, "short");
  Call forced{1, 2, "", "allreduce=host"};
  forced.circumstances.host_objection = "it saturates";
  assert_chooses(forced, 8, "host");
}

void the_host_wins_where_we_have_no_reason_to(void**) {
  Call unshared{1, 4};
  unshared.problem.has_shared_memory = false;
  unshared.circumstances.wire = WireKind::mpi;
  assert_chooses(unshared, 64, "host");
  unshared.circumstances.is_wire_forced = true;
  assert_string_not_equal(unshared.name_at(64).c_str(), "host");
}

void measured_links_decide_shapes_that_were_not_measured(void**) {
  Call slow{400, 1, "[[link]]\nkind = 'network'\ntw_ns_per_byte = 40"};
  Call fast{400, 1, "[[link]]\nkind = 'network'\ntw_ns_per_byte = 0.02"};
  set_op(slow.problem, OpKind::min_max);
  set_op(fast.problem, OpKind::min_max);
  assert_chooses(slow, 64 << 20, "max-digits");
  assert_string_not_equal(fast.name_at(64 << 20).c_str(), "max-digits");
}

void a_receiver_may_offer_more_room_on_one_host_and_on_two_ranks(void**) {
  using enum Collective;
  for (const auto& [hosts, ranks_per_host] : {std::pair{1, 2}, {2, 1}, {1, 5}, {1, 256}}) {
    Call call{hosts, ranks_per_host};
    for (const Collective collective : {gather, scatter, gatherv, scatterv, alltoallv}) {
      call.problem = {collective, &call.layout};
      for (std::uint64_t bytes = 1; bytes < 1 << 26; bytes *= 4) {
        assert_true(call.at(bytes).pick.algorithm->is_exchange);
      }
    }
  }
}

/// Callers cache by range, and ranks that met different sizes first must still agree.
void every_size_of_a_range_gets_the_same_range_and_choice(void**) {
  std::mt19937_64 random{11};
  for (int trial = 0; trial < 400; ++trial) {
    const std::uint64_t bytes = random() % (std::uint64_t{2} << (random() % 36));
    const std::string rule =
        "[[rule]]\nmin_size = " + std::to_string(bytes - bytes / 32 + random() % 3) +
        "\nmax_size = " + std::to_string(bytes + 2 + random() % 9) + "\nalgorithm = 'host'";
    Call call{static_cast<int>(1 + random() % 3), static_cast<int>(2 + random() % 5),
              trial % 2 == 0 ? "" : rule};
    call.problem = {all_collectives[random() % collective_count], &call.layout};
    set_op(call.problem, static_cast<OpKind>(random() % 5));
    const Choice choice = call.at(bytes);
    assert_in_range(bytes, choice.least_bytes, choice.most_bytes);
    assert_true(choice.pick.algorithm == nullptr ||
                refusal_of(*choice.pick.algorithm, call.problem, choice.pick.parameters).empty());
    for (const std::uint64_t end : {choice.least_bytes, choice.most_bytes}) {
      const Choice other = call.at(end);
      assert_true(other.pick == choice.pick && other.least_bytes == choice.least_bytes &&
                  other.most_bytes == choice.most_bytes);
    }
    assert_int_equal(call.at(choice.most_bytes + 1).least_bytes, choice.most_bytes + 1);
  }
}

/// Ranks may fill their books in different orders, so no cost may depend on the size.
void remembered_costs_change_no_price(void**) {
  std::mt19937_64 random{12};
  for (const auto& [hosts, ranks_per_host] : {std::pair{1, 6}, {4, 1}, {4, 4}, {3, 2}}) {
    Call call{hosts, ranks_per_host};
    CostBook book;
    Circumstances remembering = call.circumstances;
    remembering.costs = &book;
    for (int trial = 0; trial < 400; ++trial) {
      Problem problem{all_collectives[random() % collective_count], &call.layout,
                      random() % (std::uint64_t{2} << (random() % 30))};
      set_op(problem, static_cast<OpKind>(random() % 5));
      assert_true(std::ranges::equal(Appraiser{problem, call.circumstances}.ranking(),
                                     Appraiser{problem, remembering}.ranking(), {},
                                     &Candidate::picoseconds, &Candidate::picoseconds));
    }
  }
}

}  // namespace
}  // namespace tutti

int run_selector_tests() {
  using namespace tutti;
  const CMUnitTest tests[] = {
      cmocka_unit_test(the_model_takes_the_short_exchange_to_its_limit),
      cmocka_unit_test(forcing_comes_before_rules_and_rules_before_the_model),
      cmocka_unit_test(a_rule_holds_only_where_it_says),
      cmocka_unit_test(what_cannot_serve_gives_way),
      cmocka_unit_test(given_parameters_are_kept_and_the_rest_are_chosen),
      cmocka_unit_test(one_copy_needs_the_right_to_read_peers),
      cmocka_unit_test(an_objection_to_the_host_yields_only_to_force),
      cmocka_unit_test(the_host_wins_where_we_have_no_reason_to),
      cmocka_unit_test(measured_links_decide_shapes_that_were_not_measured),
      cmocka_unit_test(a_receiver_may_offer_more_room_on_one_host_and_on_two_ranks),
      cmocka_unit_test(remembered_costs_change_no_price),
      cmocka_unit_test(every_size_of_a_range_gets_the_same_range_and_choice),
  };
  return cmocka_run_group_tests_name("selector", tests, nullptr, nullptr);
}
