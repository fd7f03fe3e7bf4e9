// What a job and its teams agree on and remember: settings, plans and slots.
#include <thread>

#include "performance.hpp"

#include "unit_test.hpp"

namespace tutti::test {
namespace {

using enum Collective;

/// Of three ranks, the last on a host of its own. Only `odd_rank` has the variables.
std::array<Agreement, 3> agree_with(int odd_rank, const Variables& variables) {
  std::array<Agreement, 3> agreed;
  const std::string fault = run_ranks(3, [&](FakeMpi& native) {
    const int rank = native.own_index();
    Situation situation{rank == odd_rank ? variables : Variables{}, find_whereabouts(), "/absent"};
    situation.whereabouts.host_name = {rank == 2 ? 'b' : 'a'};
    agreed.at(static_cast<std::size_t>(rank)) = agree(native, situation);
  });
  assert_string_equal(fault.c_str(), "");
  return agreed;
}

void all_ranks_learn_the_same(void**) {
  const std::array agreed = agree_with(1, {{"TUTTI_REPORT", "/tmp/report.json"}});
  assert_true(agreed[0].notes.empty());
  for (const Agreement& own : agreed) {
    assert_string_equal(own.stand_aside_reason.c_str(), "");
    assert_string_equal(own.settings.report_file.c_str(), "/tmp/report.json");
    assert_int_equal(own.host_count, 2);
    assert_true(own.job_key == agreed[0].job_key && own.places == agreed[0].places);
    assert_true(own.places[0].host == own.places[1].host);
    assert_true(own.places[0].host != own.places[2].host);
  }
  assert_true(agree_with(0, {})[0].job_key != agreed[0].job_key);
}

void a_failure_to_find_the_caches_is_told(void**) {
  std::array<Agreement, 2> agreed;
  const std::string fault = run_ranks(2, [&](FakeMpi& native) {
    Situation situation{{}, find_whereabouts(), "/absent"};
    // The module is not beside this program.
    situation.find_caches = find_caches;
    agreed.at(static_cast<std::size_t>(native.own_index())) = agree(native, situation);
  });
  assert_string_equal(fault.c_str(), "");
  assert_contains(agreed[0].notes.at(0), "libtutti-hwloc.so is not installed");
}

void all_stand_aside_if_settings_differ(void**) {
  for (const Agreement& own : agree_with(2, {{"TUTTI_ALGORITHM", "allreduce=ring"}})) {
    assert_contains(own.stand_aside_reason, "rank 2 has TUTTI_ALGORITHM=allreduce=ring");
  }
  for (const Agreement& own : agree_with(0, {{"TUTTI_DISABLE", "1"}})) {
    assert_contains(own.stand_aside_reason, "rank 0 has TUTTI_DISABLE=1");
  }
}

void a_table_on_another_rank_alone_is_ignored_aloud(void**) {
  const std::array agreed = agree_with(1, {{"TUTTI_TABLE", "/absent/table.toml"}});
  assert_int_equal(agreed[0].notes.size(), 1);
  assert_contains(agreed[0].notes[0], "ignoring TUTTI_TABLE: rank 1");
  assert_string_equal(agreed[0].table_file.c_str(), "built-in");
  assert_string_equal(agreed[1].stand_aside_reason.c_str(), "");
}

void assert_runs(const Cluster& cluster, const std::function<void(const Rank&)>& program) {
  assert_string_equal(cluster.run(program).c_str(), "");
}

std::shared_ptr<const Plan> plan_of(const Exercise& exercise, Team& team) {
  return Performance{exercise, team}.bind().prepared->route.plan;
}

void teams_that_lie_alike_share_their_plans(void**) {
  assert_runs({hosts_of(2, 2)}, [](const Rank& rank) {
    const Exercise call{.collective = reduce, .words = 1000};
    const std::shared_ptr<const Plan> plan = plan_of(call, *rank.team(1));
    const std::unique_ptr<Team> team = rank.team(2);
    expect(plan != nullptr && plan_of(call, *team) == plan, "a new team planned afresh");
    expect(plan_of({.collective = reduce, .words = 999}, *team) == plan, "a like size got another");
    expect(plan_of({.collective = reduce, .words = 1000, .root = 1}, *team) != plan,
           "another root got the same plan");

    // The same places, but this rank is another member.
    Team swapped{rank.context, Team::reach_of(rank.context, {1, 0, 3, 2}), 4};
    expect(swapped.planner() == team->planner(), "the same places got another planner");
    expect(plan_of(call, swapped) != plan, "another member got the same plan");
    perform(call, swapped);
    const Team mixed{rank.context, Team::reach_of(rank.context, {0, 2, 1, 3}), 5};
    expect(mixed.planner() != team->planner(), "other places got the same planner");

    team->force(parse_forced("reduce=chain"));
    expect(plan_of(call, *team) != plan, "forcing changed nothing");
    expect(plan_of(call, *rank.team(3)) == plan, "forcing reached another team");
  });
}

void a_plan_in_place_is_not_one_out_of_place(void**) {
  assert_runs({hosts_of(1, 3)}, [](const Rank& rank) {
    const std::unique_ptr<Team> team = rank.team();
    Exercise call{.collective = allreduce, .words = 20'000, .is_in_place = true};
    const std::shared_ptr<const Plan> in_place = plan_of(call, *team);
    call.is_in_place = false;
    expect(in_place->runs_in_place && !plan_of(call, *team)->runs_in_place, "one plan served both");
  });
}

void plans_are_dropped_past_a_limit(void**) {
  assert_runs({hosts_of(1, 1)}, [](const Rank& rank) {
    constexpr int ranks = 400;
    Planner planner{rank.team()->planner()->job(),
                    std::make_shared<const Layout>(Layout::uniform(ranks, 1)), WireKind::mpi,
                    parse_forced("allgather=ring")};
    const Demand demand{allgather};
    const auto plan_for = [&](int member) {
      return planner.route(demand, planner.decide(demand, 1000, member), {allgather}, false, member)
          .plan;
    };
    const std::weak_ptr<const Plan> first = plan_for(0);
    std::size_t steps = 0;
    for (int member = 1; !first.expired(); ++member) {
      expect(steps < 2 * Planner::most_planned_steps, "plans pile up");
      steps += plan_for(member)->routes.size();
    }
    expect(steps > Planner::most_planned_steps / 2, "plans were dropped early");
  });
}

/// Short calls of each kind that slots carry, with payloads in the flag and behind it.
void keep_busy(Team& team, std::uint32_t calls) {
  constexpr std::array kinds = {
      allreduce, alltoall, barrier, allgather, allgatherv, reduce_scatter_block, reduce_scatter};
  for (std::uint32_t call = 0; call < calls; ++call) {
    perform({.collective = kinds[call % kinds.size()], .words = 1 + call * 7 % 30, .salt = call},
            team);
  }
}

void only_a_busy_team_gets_slots(void**) {
  for (const int ranks : {2, 3, 7}) {
    assert_runs({.places = hosts_of(1, ranks), .ranks_per_processor = ranks / 2},
                [](const Rank& rank) {
                  // More teams than slots, so freed ones must be used again, with old stamps in
                  // them.
                  for (std::uint64_t id = 0; id < Arena::slot_count + 12; ++id) {
                    const std::unique_ptr<Team> team = rank.team(id);
                    keep_busy(*team, 4);
                    expect(!team->has_slots(), "a team got slots for a few calls");
                    keep_busy(*team, id == 0 ? 300 : 7);
                    expect(team->has_slots(), "a busy team got no slots");
                  }
                });
  }
}

/// The same call again and again leaves the stamp alone to tell new data from old.
void a_flag_of_an_earlier_call_is_not_taken(void**) {
  for (const int ranks : {2, 3}) {
    assert_runs({hosts_of(1, ranks)}, [](const Rank& rank) {
      const std::unique_ptr<Team> team = rank.team();
      for (std::uint32_t call = 0; call < 40; ++call) {
        if (std::cmp_equal(call % 5, rank.number)) {
          std::this_thread::sleep_for(std::chrono::milliseconds{1});
        }
        perform({.collective = allreduce, .words = 2, .salt = call}, *team);
      }
      expect(team->has_slots(), "the calls did not go through slots");
    });
  }
}

void a_member_gives_slots_up_while_the_others_wait_in_them(void**) {
  for (const int ranks : {2, 4}) {
    assert_runs({hosts_of(1, ranks)}, [](const Rank& rank) {
      const std::unique_ptr<Team> team = rank.team();
      for (int round = 0; round < 6; ++round) {
        keep_busy(*team, 12);
        expect(team->has_slots(), "the team did not get slots back");
        if (rank.number == round % rank.count) {
          std::this_thread::sleep_for(std::chrono::milliseconds{round % 2 * 5});
          press_for_slots(rank.context.shared_memory()->slots());
          expect(!team->has_slots(), "an idle team kept its slots");
        }
        perform({.collective = round < 3 ? alltoall : allreduce, .words = 5, .is_in_place = true},
                *team);
        expect(!team->has_slots(), "a member kept slots that another gave up");
      }
    });
  }
}

void another_thread_takes_slots_at_any_moment(void**) {
  assert_runs({.places = hosts_of(1, 3), .is_threaded = true}, [](const Rank& rank) {
    const std::jthread rival{[&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        press_for_slots(rank.context.shared_memory()->slots());
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
      }
    }};
    for (std::uint64_t id = 0; id < 20; ++id) {
      keep_busy(*rank.team(id), 60);
    }
  });
}

void leaked_teams_make_way_for_a_busy_one(void**) {
  assert_runs({hosts_of(1, 2)}, [](const Rank& rank) {
    std::vector<std::unique_ptr<Team>> teams;
    while (teams.size() <= Arena::slot_count) {
      teams.push_back(rank.team(teams.size()));
      keep_busy(*teams.back(), 8);
    }
    expect(!teams.back()->has_slots(), "there were slots for all");
    keep_busy(*teams.back(), 60);
    expect(teams.back()->has_slots(), "idle teams kept their slots");
    std::ranges::for_each(teams, [](const auto& team) { keep_busy(*team, 2); });
  });
}

void a_slot_is_free_only_once_all_members_have_left(void**) {
  const std::array arenas = {make_arena(), make_arena()};
  SlotTable first{*arenas[0]};
  SlotTable second{*arenas[1]};
  const std::vector<Slot*> slots = {&arenas[0]->slots.at(static_cast<std::size_t>(first.claim())),
                                    &arenas[1]->slots.at(static_cast<std::size_t>(second.claim()))};
  TeamSlots leaver{first, slots, 0, false};
  TeamSlots stayer{second, slots, 1, false};
  assert_false(stayer.is_deserted());
  leaver.leave();
  assert_true(stayer.is_deserted());
  assert_int_equal(first.claim(), 1);
  stayer.leave();
  assert_int_equal(first.claim(), 0);
}

std::vector<float> float_sums(const Rank& rank, Team& team, std::size_t count) {
  std::vector<float> terms(count);
  std::vector<float> sums(count);
  std::mt19937 random{static_cast<unsigned>(rank.number)};
  std::ranges::generate(terms, [&] { return 1 / static_cast<float>(1 + random() % 1000); });
  const auto data_of = [&](const std::vector<float>& values) {
    return Data{values.data(), std::ssize(values), float_type};
  };
  const BoundCall* bound = team.bind(
      {.collective = allreduce, .op = sum_op, .send = data_of(terms), .receive = data_of(sums)});
  const auto never = [] { return 0; };
  expect(team.run(*bound, NativeCall::to(never)).outcome == Outcome::done, "the sum was passed on");
  return sums;
}

void a_sum_has_the_same_bits_with_slots_and_on_crowded_processors(void**) {
  std::vector<std::vector<float>> of_each_job;
  for (const int ranks_per_processor : {1, 8}) {
    std::vector<float>& all = of_each_job.emplace_back();
    assert_runs({.places = hosts_of(1, 7), .ranks_per_processor = ranks_per_processor},
                [&](const Rank& rank) {
                  for (const std::size_t count : {13U, 60U, 300U, 1000U, 3000U, 40'000U}) {
                    const std::unique_ptr<Team> team = rank.team(count);
                    const std::vector<float> first = float_sums(rank, *team, count);
                    keep_busy(*team, 9);
                    expect(team->has_slots(), "the team got no slots");
                    expect(float_sums(rank, *team, count) == first, "slots changed the bits");
                    if (rank.number == 0) {
                      all.insert(all.end(), first.begin(), first.end());
                    }
                  }
                });
  }
  assert_true(of_each_job[0] == of_each_job[1]);
}

void a_root_runs_ahead_from_the_first_call(void**) {
  for (const Cluster& cluster : {Cluster{hosts_of(1, 4)}, Cluster{hosts_of(3, 3)}}) {
    assert_runs(cluster, [](const Rank& rank) {
      for (const Collective collective : {bcast, scatter}) {
        const std::unique_ptr<Team> team = rank.team(index_of(collective));
        rank.number != 0 ? rank.meet() : void();
        for (std::uint32_t call = 0; call < 125; ++call) {
          perform({.collective = collective, .salt = call}, *team);
        }
        rank.number == 0 ? rank.meet() : void();
        perform({.collective = barrier}, *team);
      }
    });
  }
}

}  // namespace
}  // namespace tutti::test

int main() {
  using namespace tutti::test;
  const CMUnitTest tests[] = {
      cmocka_unit_test(all_ranks_learn_the_same),
      cmocka_unit_test(a_failure_to_find_the_caches_is_told),
      cmocka_unit_test(all_stand_aside_if_settings_differ),
      cmocka_unit_test(a_table_on_another_rank_alone_is_ignored_aloud),
      cmocka_unit_test(teams_that_lie_alike_share_their_plans),
      cmocka_unit_test(a_plan_in_place_is_not_one_out_of_place),
      cmocka_unit_test(plans_are_dropped_past_a_limit),
      cmocka_unit_test(only_a_busy_team_gets_slots),
      cmocka_unit_test(a_flag_of_an_earlier_call_is_not_taken),
      cmocka_unit_test(a_member_gives_slots_up_while_the_others_wait_in_them),
      cmocka_unit_test(another_thread_takes_slots_at_any_moment),
      cmocka_unit_test(leaked_teams_make_way_for_a_busy_one),
      cmocka_unit_test(a_slot_is_free_only_once_all_members_have_left),
      cmocka_unit_test(a_sum_has_the_same_bits_with_slots_and_on_crowded_processors),
      cmocka_unit_test(a_root_runs_ahead_from_the_first_call),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
