// A race's verdicts, on times that the test makes up, and the table that comes of them.
#include "runtime/tune/race.hpp"

#include <random>

#include "runtime/tune/findings.hpp"
#include "select/table_merge.hpp"

#include "unit_test.hpp"

namespace tutti {
namespace {

constexpr double microsecond = 1e3;
constexpr double millisecond = 1e6;

/// Drives a race as a team of one rank would. Entrant 0 is as decided, 1 is the native MPI, and the
/// rest are other algorithms.
class Track {
 public:
  explicit Track(std::vector<double> its_nanoseconds) : nanoseconds(std::move(its_nanoseconds)) {}

  void run(long calls, std::size_t bytes = 0) {
    for (long call = 0; call < calls; ++call) {
      run_one(bytes);
    }
  }
  [[nodiscard]] std::size_t champion() const { return number_of(race->champion()); }

  std::vector<double> nanoseconds;  ///< Of a call, by entrant.
  bool may_native_win = true;
  /// What the clock makes of a call's time.
  std::function<double(double)> distort = std::identity{};
  std::shared_ptr<Race> race = std::make_shared<Race>(Race::Rules{});
  double spent_nanoseconds = 0;

 private:
  // An entrant has its number in a parameter.
  static std::size_t number_of(const Entrant& entrant) {
    return static_cast<std::size_t>(entrant.pick.parameters.get(Key::window, 0));
  }
  [[nodiscard]] std::vector<Entrant> rivals() const {
    std::vector<Entrant> all;
    for (std::size_t number = 1; number < nanoseconds.size(); ++number) {
      all.push_back({number == 1 ? Entrant::Way::native : Entrant::Way::other_algorithm,
                     {nullptr, Parameters{}.with({{Key::window, number}})},
                     number != 1 || may_native_win});
    }
    return all;
  }

  void run_one(std::size_t bytes) {
    const double time = nanoseconds[number_of(race->runner())];
    spent_nanoseconds += time + (race->runner().may_win ? 0 : nanoseconds[champion()]);
    const std::int64_t start = now_;
    now_ += static_cast<std::int64_t>(distort(time));
    if (race->count_plain(bytes)) {
      return;
    }
    const Race::Event event = race->event(bytes);
    if (event.lap) {
      race->record(*event.lap, start, now_);
    }
    if (event.asks_for_vote) {
      Vote vote;
      race->propose(vote);
      race->conclude(vote, 1000, [this] { return rivals(); });
      assert_true(vote.is_all_taken());
    }
  }

  std::int64_t now_ = 0;
};

void the_fastest_takes_over(void**) {
  Track track{{1000, 1500, 700, 400, 900}};
  track.run(2'000'000);
  assert_int_equal(track.champion(), 3);
}

void a_native_mpi_twice_as_fast_has_the_calls_within_forty(void**) {
  Track track{{16 * millisecond, 8 * millisecond, 20 * millisecond}};
  track.run(40);
  assert_int_equal(track.champion(), 1);
  const double before = track.spent_nanoseconds;
  track.run(1400);
  assert_true(track.spent_nanoseconds - before < 1.02 * 1400 * 8 * millisecond);
}

void calls_that_have_cost_little_are_never_raced(void**) {
  Track track{{1000, 100}};
  track.run(1000);
  assert_true(track.spent_nanoseconds == 1000 * 1000 && track.race->gain().compared_seconds == 0);
}

void a_narrow_lead_changes_nothing(void**) {
  Track track{{1000, 960, 990}};
  track.run(1'000'000);
  assert_true(track.race->gain().compared_seconds > 0);
  assert_int_equal(track.champion(), 0);
}

void one_that_may_not_win_is_only_timed(void**) {
  constexpr long calls = 100'000;
  Track track{{100 * microsecond, 10 * microsecond, 50 * microsecond}};
  track.may_native_win = false;
  track.run(calls);
  assert_int_equal(track.champion(), 2);
  assert_true(track.race->fastest().way == Entrant::Way::native);
  const double saved = (calls * 10 * microsecond - track.spent_nanoseconds) * 1e-9;
  assert_true(std::abs(track.race->gain().seconds / saved - 1) < 0.01);
}

void trials_cost_under_two_percent_of_1400_long_calls(void**) {
  for (const std::vector<double>& rivals : {std::vector<double>{9},
                                            {16},
                                            {9, 9, 9, 9},
                                            {16, 16, 16, 16},
                                            {9, 11, 13, 16},
                                            {16, 13, 11, 9}}) {
    Track track{{8 * millisecond}};
    for (const double rival : rivals) {
      track.nanoseconds.push_back(rival * millisecond);
    }
    track.run(1400);
    assert_true(track.race->gain().seconds > 0);
    assert_true(track.spent_nanoseconds < 1.02 * 1400 * 8 * millisecond);
  }
}

void trials_cost_under_two_percent_of_a_million_short_calls(void**) {
  Track track{{1000, 5000, 1500, 3000, 1100}};
  track.run(1'000'000);
  assert_true(track.race->gain().seconds > 0);
  assert_true(track.spent_nanoseconds < 1.02 * 1'000'000 * 1000);
}

/// Each time is up to half too long, and one in every 20 to 69 is twenty times that.
void noise_does_not_flip_a_clear_champion(void**) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random{seed};
    Track track{{8 * millisecond, 12 * millisecond, 16 * millisecond}};
    track.distort = [&, calls = 0U](double time) mutable {
      const double jitter = 1 + static_cast<double>(random() % 500) / 1000;
      return time * jitter * (++calls % (20 + seed) == 0 ? 20 : 1);
    };
    for (int call = 0; call < 5000; ++call) {
      track.run(1);
      assert_int_equal(track.champion(), 0);
    }
  }
}

/// Entrant 1 is twice as fast on short calls. One call in `period` is long, and takes it `slowness`
/// times as long as entrant 0.
std::size_t champion_of_mix(long period, double slowness) {
  Track track{{}};
  for (long calls = 0; calls < 200'000; calls += period) {
    track.nanoseconds = {microsecond, microsecond / 2};
    track.run(period - 1);
    track.nanoseconds = {millisecond, millisecond * slowness};
    track.run(1, 4'000'000);
  }
  return track.champion();
}

void rare_long_calls_have_their_say(void**) {
  for (const long period : {2, 7, 100}) {
    assert_int_equal(champion_of_mix(period, 2), 0);
    assert_int_equal(champion_of_mix(period, 0.5), 1);
  }
}

void no_learned_rule_repeats_the_default(void**) {
  Track track{{8 * millisecond, 12 * millisecond, 16 * millisecond}};
  Findings findings;
  const auto ticket = findings.follow({track.race, Rule{.bytes = {5, 8}}});
  track.run(5000);
  assert_true(findings.totals().gain.compared_seconds > 0 && findings.totals().rules.empty());

  track.nanoseconds[1] = 4 * millisecond;
  track.run(20'000);
  const std::vector<Rule> rules = findings.totals().rules;
  assert_int_equal(rules.size(), 1);
  assert_true(rules[0].bytes == (Range{5, 8}) && rules[0].pick == track.race->champion().pick);

  track.nanoseconds[0] = 2 * millisecond;
  track.run(20'000);
  findings.close(ticket);
  assert_true(findings.totals().rules.empty());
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
  assert_float_equal(all.link(Link::cache, WireKind::none).model.lines[0].ts, 6e-6F, 1e-9F);
  assert_float_equal(all.link(Link::network, WireKind::mpi).model.lines[0].ts, 70e-6F, 1e-9F);
  assert_string_equal(all.provider.c_str(), "verbs");
}

}  // namespace
}  // namespace tutti

int main() {
  using namespace tutti;
  const CMUnitTest tests[] = {
      cmocka_unit_test(the_fastest_takes_over),
      cmocka_unit_test(a_native_mpi_twice_as_fast_has_the_calls_within_forty),
      cmocka_unit_test(calls_that_have_cost_little_are_never_raced),
      cmocka_unit_test(a_narrow_lead_changes_nothing),
      cmocka_unit_test(one_that_may_not_win_is_only_timed),
      cmocka_unit_test(trials_cost_under_two_percent_of_1400_long_calls),
      cmocka_unit_test(trials_cost_under_two_percent_of_a_million_short_calls),
      cmocka_unit_test(noise_does_not_flip_a_clear_champion),
      cmocka_unit_test(rare_long_calls_have_their_say),
      cmocka_unit_test(no_learned_rule_repeats_the_default),
      cmocka_unit_test(new_rules_come_first_and_replace_their_like),
      cmocka_unit_test(a_calibration_keeps_the_links_that_it_did_not_measure),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
