// A race's verdicts, on times that the test makes up.
#include "runtime/race.hpp"

#include <random>

#include "runtime/findings.hpp"

#include "unit_test.hpp"

namespace tutti {
namespace {

struct Played {
  Race race;
  double nanoseconds = 0;
};

/// Entrant 1 may win only if `may_first_win`. Each time is off by up to `noise`, as a share.
Played play(const std::vector<double>& times, long calls, bool may_first_win = true,
            double noise = 0) {
  Played played{Race{{.calls_before_first_duel = 1000, .timed_calls = 3}}};
  Race& race = played.race;
  for (std::size_t entrant = 0; entrant < times.size(); ++entrant) {
    race.enter(entrant != 1 || may_first_win);
  }
  std::mt19937 random{1};
  std::uniform_real_distribution<double> error{1, 1 + noise};
  for (long call = 0; call < calls; ++call) {
    if (race.count_if_plain()) {
      played.nanoseconds += times[Race::favourite];
      continue;
    }
    const std::size_t runner = race.runner();
    played.nanoseconds += times[runner] + (race.may_win(runner) ? 0 : times[race.champion()]);
    if (race.count(static_cast<std::int64_t>(times[runner] * error(random)))) {
      race.judge();
    }
  }
  assert_int_equal(race.calls(), calls);
  return played;
}

void the_fastest_takes_over(void**) {
  assert_int_equal(play({1000, 1500, 700, 400, 900}, 20'000, true, 0.2).race.champion(), 3);
  assert_int_equal(play({1000, 100}, 1020).race.champion(), 1);
}

void a_call_made_a_few_times_is_never_raced(void**) {
  const Played played = play({1000, 100}, 1000);
  assert_true(played.nanoseconds == 1000 * 1000 && played.race.seconds_of(1) == 0);
}

void a_narrow_lead_changes_nothing(void**) {
  assert_int_equal(play({1000, 960, 990}, 1'000'000).race.champion(), Race::favourite);
}

void one_that_may_not_win_is_only_timed(void**) {
  const Played played = play({1000, 100, 500}, 100'000, false);
  assert_int_equal(played.race.champion(), 2);
  assert_float_equal(played.race.seconds_of(1), 100e-9F, 1e-12F);
  assert_float_equal(played.race.total_seconds(), static_cast<float>(played.nanoseconds * 1e-9),
                     1e-6F);
}

void losers_cost_under_two_percent(void**) {
  for (const long calls : {2000, 10'000, 100'000, 1'000'000}) {
    assert_true(play({1000, 5000, 1500, 3000, 1100}, calls).nanoseconds <
                1.02 * 1000 * static_cast<double>(calls));
  }
}

void new_rules_come_first_and_replace_their_like(void**) {
  const Scope scope{.collective = Collective::allgather, .hosts = {2, 2}};
  const Pick ring = parse_pick(Collective::allgather, "ring");
  Table table = built_in_table();
  table.rules = {{scope, {5, 8}, ring}, {scope, {0, 100}, ring}, {{.hosts = {2, 2}}, {5, 8}, {}}};
  const Table merged =
      parse_table(format_table(with_rules(table, {{scope, {1, 8}, {}}})), "merged");
  assert_int_equal(merged.rules.size(), 3);
  assert_true(merged.rules[0].pick == Pick{} && merged.rules[0].bytes == (Range{1, 8}));
  assert_true(merged.rules[1].pick == ring && merged.rules[1].bytes == (Range{0, 100}));
}

}  // namespace
}  // namespace tutti

int main() {
  using namespace tutti;
  const CMUnitTest tests[] = {
      cmocka_unit_test(the_fastest_takes_over),
      cmocka_unit_test(a_call_made_a_few_times_is_never_raced),
      cmocka_unit_test(a_narrow_lead_changes_nothing),
      cmocka_unit_test(one_that_may_not_win_is_only_timed),
      cmocka_unit_test(losers_cost_under_two_percent),
      cmocka_unit_test(new_rules_come_first_and_replace_their_like),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
