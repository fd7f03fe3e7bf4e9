// A race's verdicts, on times that the test makes up.
#include "runtime/race.hpp"

#include <list>
#include <map>
#include <numeric>
#include <random>

#include "runtime/ballot.hpp"
#include "select/table_merge.hpp"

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
  Played played{Race{{.calls_before_first_duel = 1000}}};
  Race& race = played.race;
  for (std::size_t entrant = 0; entrant < times.size(); ++entrant) {
    race.enter(entrant != 1 || may_first_win);
  }
  std::mt19937 random{1};
  std::uniform_real_distribution<double> error{1, 1 + noise};
  for (long call = 0; call < calls; ++call) {
    if (race.count_if_plain()) {
      played.nanoseconds += times[race.champion()];
      continue;
    }
    const std::size_t runner = race.runner();
    played.nanoseconds += times[runner] + (race.may_win(runner) ? 0 : times[race.champion()]);
    if (race.count(static_cast<std::int64_t>(times[runner] * error(random)))) {
      race.resume();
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

/// Entrant 1 is twice as fast on short calls. One call in `period` is long, and takes it `slowness`
/// times as long as the favourite.
std::size_t champion_of_mix(long period, double slowness) {
  constexpr long long_work = 1000;
  Race race{{.calls_before_first_duel = 1000,
             .calls_per_turn = 3,
             .calls_per_turn_to_confirm = 60,
             .usual_work = 1 + static_cast<double>(long_work - 1) / static_cast<double>(period)}};
  race.enter(true);
  race.enter(true);
  for (long call = 0; call < 200'000; ++call) {
    const long work = call % period == period - 1 ? long_work : 1;
    const double pace = race.runner() == Race::favourite ? 100 : work == 1 ? 50 : 100 * slowness;
    if (race.count(static_cast<std::int64_t>(pace) * work, work)) {
      race.resume();
      assert_true(slowness < 1 || race.champion() == Race::favourite);
    }
  }
  return race.champion();
}

void rare_long_calls_have_their_say(void**) {
  for (const long period : {2, 7, 100}) {
    assert_int_equal(champion_of_mix(period, 2), Race::favourite);
    assert_int_equal(champion_of_mix(period, 0.5), 1);
  }
}

/// What one rank sends can be taken once the test has called `deliver`.
struct PostOffice {
  using Letters = std::map<std::tuple<int, int, std::uint64_t>, Post::Letter>;

  struct Counter final : Post {
    Counter(PostOffice& all, int own_rank) : office(all), own(own_rank) {}
    void send(int rank, std::uint64_t key, Letter letter) override {
      office.sent[{own, rank, key}] = letter;
    }
    void collect() override {}
    std::optional<Letter> take(int rank, std::uint64_t key) override {
      auto node = office.delivered.extract({rank, own, key});
      return node ? std::optional{node.mapped()} : std::nullopt;
    }
    void forget(int rank, std::uint64_t key) override { assert_true(take(rank, key).has_value()); }

    PostOffice& office;
    int own;
  };

  void deliver() { delivered.merge(sent); }

  Letters sent;
  Letters delivered;
};

void hold_ballot(int size, int dissenter, int most_steps) {
  PostOffice office;
  std::vector<int> members(static_cast<std::size_t>(size));
  std::iota(members.rbegin(), members.rend(), 10);
  std::list<PostOffice::Counter> counters;
  std::list<Ballot> ballots;
  for (int index = 0; const int member : members) {
    ballots.emplace_back(counters.emplace_back(office, member), members, index, 7,
                         index == dissenter ? 1 : 0, std::vector<std::int64_t>{index, 1}, 3);
    ++index;
  }
  int finished = 0;
  for (int step = 0; step < most_steps && finished == 0; ++step, office.deliver()) {
    for (Ballot& ballot : ballots) {
      finished += ballot.step([](int, const std::function<bool()>&) {
        fail_msg("it waits for what was not sent a step ago");
      })
                      ? 1
                      : 0;
    }
  }
  assert_true(finished == size || (finished == 0 && most_steps < 9));
  for (const Ballot& ballot : ballots) {
    assert_true(finished == 0 ||
                (ballot.sums()[0] == size * (size - 1) / 2 && ballot.sums()[1] == size &&
                 ballot.is_unanimous() == (dissenter >= size)));
  }
  ballots.clear();
  assert_true(office.delivered.empty());
}

void a_ballot_sums_without_waiting_and_leaves_no_letter(void**) {
  for (int size = 2; size < 45; ++size) {
    for (int steps = 1; steps <= 9; ++steps) {
      for (const int dissenter : {0, size - 1, size}) {
        hold_ballot(size, dissenter, steps);
      }
    }
  }
}

void new_rules_come_first_and_replace_their_like(void**) {
  const Scope scope{.collective = Collective::allgather, .hosts = {2, 2}};
  const Pick ring = parse_pick(Collective::allgather, "ring");
  Table table = built_in_table();
  table.rules = {{scope, {5, 8}, ring}, {scope, {0, 100}, ring}, {{.hosts = {2, 2}}, {5, 8}, {}}};
  const Table news{.rules = {{scope, {1, 6}, {}}, {scope, {7, 8}, {}}}};
  const Table both = parse_table(format_table(merged(table, news)), "merged");
  assert_int_equal(both.rules.size(), 4);
  assert_true(both.rules[0].pick == Pick{} && both.rules[0].bytes == (Range{1, 6}));
  assert_true(both.rules[2].pick == ring && both.rules[2].bytes == (Range{0, 100}));
}

void a_calibration_keeps_the_links_that_it_did_not_measure(void**) {
  const auto with_link = [](const std::string& kind, const std::string& ts) {
    return parse_table("version = 1\n[[link]]\nkind = '" + kind + "'\nts_us = " + ts, kind);
  };
  Table network = with_link("network", "70");
  network.provider = "verbs";
  const Table all = merged(merged(network, with_link("cache", "5")), with_link("cache", "6"));
  assert_int_equal(all.links.size(), 3);
  assert_float_equal(all.link(Link::cache, Wire::none).model.pieces[0].ts, 6e-6F, 1e-9F);
  assert_float_equal(all.link(Link::network, Wire::mpi).model.pieces[0].ts, 70e-6F, 1e-9F);
  assert_string_equal(all.provider.c_str(), "verbs");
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
      cmocka_unit_test(rare_long_calls_have_their_say),
      cmocka_unit_test(a_ballot_sums_without_waiting_and_leaves_no_letter),
      cmocka_unit_test(new_rules_come_first_and_replace_their_like),
      cmocka_unit_test(a_calibration_keeps_the_links_that_it_did_not_measure),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
