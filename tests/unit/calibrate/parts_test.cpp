
#include <cmath>
#include <random>

#include "calibrate/fit.hpp"
#include "calibrate/local_costs.hpp"
#include "calibrate/pairing.hpp"
#include "calibrate/results.hpp"
#include "calibrate/rules.hpp"
#include "calibrate/summary.hpp"
#include "tests.hpp"
#include "unit_test.hpp"

namespace tutti::calibrate {
namespace {

/// With 3% of noise, and one point four times too slow.
std::vector<Point> noisy_points(unsigned seed, double (*seconds)(double bytes)) {
  std::mt19937 random{seed};
  std::uniform_real_distribution noise{0.97, 1.03};
  std::vector<Point> points;
  for (std::uint64_t bytes = 8; bytes <= 2 << 20; bytes *= 2) {
    points.push_back({bytes, seconds(static_cast<double>(bytes)) * noise(random)});
  }
  points[seed % points.size()].seconds *= 4;
  return points;
}

void an_outlier_does_not_bend_a_line(void**) {
  for (unsigned seed = 0; seed < 19; ++seed) {
    const auto points = noisy_points(seed, [](double bytes) { return 10e-6 + bytes * 1e-9; });
    const LinkModel model{fit_lines(points)};
    assert_int_equal(model.lines.size(), 1);
    assert_true(std::abs(model.lines[0].ts * 1e6 - 10) <= 0.4);
    assert_true(std::abs(model.lines[0].tw * 1e9 - 1) <= 0.05);
    assert_true(fit_error(model, points) < 0.03);
  }
}

void a_jump_gets_a_second_piece(void**) {
  const auto points =
      noisy_points(2, [](double bytes) { return (bytes > 4096 ? 60e-6 : 10e-6) + bytes * 1e-9; });
  const std::vector<LinkModel::Line> pieces = fit_lines(points);
  assert_int_equal(pieces.size(), 2);
  assert_int_equal(pieces[1].from_bytes, 4097);
  assert_true(std::abs(pieces[1].ts * 1e6 - 60) <= 4);
}

void a_shaped_link_gets_its_rate(void**) {
  for (unsigned seed = 0; seed < 19; ++seed) {
    const auto points =
        noisy_points(seed, [](double bytes) { return std::max(30e-6, bytes * 40e-9); });
    assert_true(std::abs(fit_lines(points).back().tw * 1e9 - 40) <= 2);
  }
}

void a_single_point_still_gives_a_line(void**) {
  const std::vector<Point> point = {{8, 1e-3}};
  const LinkModel model{fit_lines(point)};
  assert_true(model.lines[0].tw > 0 && fit_error(model, point) < 1e-6);
}

void a_win_must_be_larger_than_the_noise(void**) {
  const auto wins = [](const std::vector<std::vector<double>>& heats) {
    Contender entrant;
    for (const std::vector<double>& speedups : heats) {
      entrant.speedup.add_heat(speedups, std::vector<double>(speedups.size(), 1));
    }
    return entrant.beats_baseline();
  };
  assert_true(wins({{1.1, 1.08, 1.12, 0.5, 1.1, 1.09, 1.1}}));
  assert_false(wins({{1.4, 0.7, 1.1, 0.9, 1.3, 1.2, 0.8}}));
  assert_false(wins({{1.01, 1.01, 1.01}}));
  assert_true(wins({{1.02}, {3}, {1.01}, {2.5}}));
  assert_false(wins({{0.9}, {3}, {0.9}, {2.5}}));
}

void a_newcomer_gains_nothing_from_a_kind_heat(void**) {
  const auto pick = [](const char* name) { return parse_pick(Collective::allreduce, name); };
  Standings race;
  race.record({{}, pick("ring")}, {{12}, {10}}, 1);
  race.record({{}, pick("ring"), pick("shared")}, {{9}, {3}, {3.3}}, 1);
  assert_true(race.winner()->pick == pick("ring"));
  assert_true(race.seconds_of(*race.find(pick("shared"))) > race.seconds_of(*race.favourite()));
  race.record({{}, pick("ring"), pick("direct")}, {{12}, {10}, {8}}, 1);
  assert_true(race.winner()->pick == pick("direct"));
  race.record({{}, pick("ring"), pick("direct")}, {{12}, {10}, {}}, 1);
  assert_true(race.winner()->pick == pick("ring"));
}

void pairs_cross_the_link_that_is_asked_for(void**) {
  const Layout layout{{{0, 0}, {1, 0}, {0, 1}, {1, 0}, {0, 0}, {2, 0}}};
  assert_true(pair_up(layout, Link::cache) == (std::vector{0, 1, -1, 1, 0, -1}));
  assert_true(pair_up(layout, Link::host) == (std::vector{0, -1, 0, -1, -1, -1}));
  assert_true(pair_up(layout, Link::network) == (std::vector{0, 0, -1, -1, -1, -1}));
}

void local_costs_are_measured(void**) {
  Table::Costs costs;
  measure_local_costs(costs);
  assert_true(costs.reduce_per_byte > 0 && costs.repack_per_byte > 0 && costs.encode_per_byte > 0);
}

std::string summary_after(const Series& series) {
  const Layout layout = Layout::uniform(1, 2);
  Table table = built_in_table();
  table.rules = rules_from({&layout, {.table = &built_in_table()}}, series);
  return describe_races(table, {series});
}

void the_summary_says_what_the_table_does(void**) {
  const Pick one = parse_pick(Collective::gatherv, "direct:segment=4k");
  const Pick other = parse_pick(Collective::gatherv, "direct:segment=64k");
  Series series{Collective::gatherv};
  const auto race = [&](std::uint64_t bytes, double ones_seconds, double others_seconds) {
    series.races[bytes] = {};
    series.races[bytes].record({{}, one, other}, {{1}, {ones_seconds}, {others_seconds}}, 1);
    assert_non_null(series.races[bytes].winner());
  };
  race(8, 0.5, 2);
  race(1 << 20, 2, 0.5);
  assert_contains(summary_after(series), "0 of 2     1.00x  1.00x");
  assert_contains(summary_after(series), "each lost at some: gatherv");
  race(1 << 20, 0.5, 0.25);
  assert_contains(summary_after(series), "2 of 2     2.00x  2.00x");
  assert_int_equal(summary_after(series).find("noisy"), std::string::npos);
  for (const double seconds : {1.5, 0.5, 1.6}) {
    series.races[64].record({{}, one}, {{1}, {seconds}}, 1);
  }
  assert_contains(summary_after(series), "too noisy to tell who wins 1 of 3 races");
}

void a_provider_must_beat_the_native_messages(void**) {
  const auto beats = [](const std::string& native) {
    return fabric_beats_native(
        parse_table("version = 1\n[[link]]\nkind = 'network'\ntransport = 'fabric'\npoints = "
                    "[{size = 8, us = 2}]\n" +
                        native,
                    ""));
  };
  const std::string native = "[[link]]\nkind = 'network'\ntransport = 'mpi'\npoints = ";
  assert_true(beats(native + "[{size = 8, us = 3}]"));
  assert_false(beats(native + "[{size = 8, us = 2.02}]"));
  assert_false(beats(native + "[{size = 64, us = 3}]"));
  assert_false(beats(""));
}

void the_line_to_paste_keeps_a_path_as_text(void**) {
  assert_string_equal(job_script_line("/a/b.toml").c_str(), "export TUTTI_TABLE=/a/b.toml");
  assert_string_equal(job_script_line("/it's $x").c_str(), R"(export TUTTI_TABLE='/it'\''s $x')");
}

}  // namespace
}  // namespace tutti::calibrate

int run_parts_tests() {
  using namespace tutti::calibrate;
  const CMUnitTest tests[] = {
      cmocka_unit_test(an_outlier_does_not_bend_a_line),
      cmocka_unit_test(a_jump_gets_a_second_piece),
      cmocka_unit_test(a_shaped_link_gets_its_rate),
      cmocka_unit_test(a_single_point_still_gives_a_line),
      cmocka_unit_test(a_win_must_be_larger_than_the_noise),
      cmocka_unit_test(a_newcomer_gains_nothing_from_a_kind_heat),
      cmocka_unit_test(pairs_cross_the_link_that_is_asked_for),
      cmocka_unit_test(local_costs_are_measured),
      cmocka_unit_test(the_summary_says_what_the_table_does),
      cmocka_unit_test(a_provider_must_beat_the_native_messages),
      cmocka_unit_test(the_line_to_paste_keeps_a_path_as_text),
  };
  return cmocka_run_group_tests_name("parts", tests, nullptr, nullptr);
}
