// The run report, the plots and the pages.
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <locale>
#include <random>

#include "common/mpi_name.hpp"
#include "report/bench_result.hpp"
#include "report/files.hpp"
#include "report/pages/algorithm_map.hpp"
#include "report/pages/document.hpp"
#include "report/plot_scale.hpp"
#include "report/report_file.hpp"
#include "report/run_summary.hpp"
#include "select/table.hpp"
#include "unit_test.hpp"

namespace tutti {
namespace {

constexpr const char* hostile = "<script>\"'&\x1b[2J\n\xff\xe2\x80\xae";

void assert_lacks(const std::string& text, const char* part) {
  if (text.find(part) != std::string::npos) {
    fail_msg("\"%s\" contains \"%s\"", text.c_str(), part);
  }
}

RunReport example() {
  return {"Open MPI",
          2,
          1,
          {"a note"},
          {{"allreduce", "ring", "segment=4096", "shared", "model", 8, 64, 3000, 0.5},
           {"bcast", "host", "", "", "forced", 4, 4, 1000, 1.25}}};
}

void merging_joins_rows_that_were_treated_alike(void**) {
  RunReport report = example();
  RunReport other = example();
  other.calls[0].max_bytes = 128;
  other.calls[1].reason = "disabled";
  report.merge(other);
  assert_int_equal(report.calls.size(), 3);
  assert_int_equal(report.notes.size(), 1);
  assert_int_equal(report.calls[0].max_bytes, 128);
  assert_true(report.calls[0].seconds == 1);
  assert_int_equal(report.calls_served(), 6000);
  assert_int_equal(report.calls_passed(), 2000);
}

RunReport timed_example() {
  RunReport report = example();
  report.calls.push_back({"scan", "copy", "", "shared", "one rank", 8, 8, 50000, 0.01});
  report.program = "heat";
  report.table = "site.toml";
  report.job_seconds = 9;
  report.collective_seconds = 3;
  report.saved_seconds = 1;
  report.waiting_seconds = 0.75;
  report.late_ranks = {{1, "node7", 0.5}, {0, "node6", 0.25}};
  return report;
}

void merged_times_are_means_over_the_ranks(void**) {
  RunReport report{.job_seconds = 3};
  report.merge(RunReport{report});
  RunReport others = timed_example();
  others.ranks = 4;
  others.point_to_point_seconds = 1.5;
  report.merge(run_report_from_json(to_json(others)));
  assert_int_equal(report.ranks, 6);
  assert_true(report.job_seconds == 7 && report.collective_seconds == 2);
  assert_true(report.point_to_point_seconds == 1);
}

void the_network_and_its_spared_bytes_are_shown(void**) {
  RunReport report = example();
  report.network = {2e-3, 8e-6, 80e-9, true};
  report.spared_bytes = 1'500'000;
  report.merge(RunReport{report});
  const RunReport read = run_report_from_json(to_json(report));
  assert_true(read.network.value().favours_rendezvous);
  for (const std::string& text : {summary_of(read), html_page({document_of(read)})}) {
    assert_contains(text, "latency (ts) 2 ms, gap 8 us, 80 ns a byte (tw)");
    assert_contains(text, "spared the network 3 MB");
  }
  assert_lacks(summary_of(run_report_from_json(to_json(example()))), "network");
}

void the_summary_leads_with_what_is_known_of_the_time(void**) {
  RunReport report = timed_example();
  report.saved_interval = {0.5, 1.5};
  assert_true(summary_of(report).starts_with(
      "Verdict on Tutti: faster. It saved about 1 s, 10.0% of the time without it. The time saved "
      "is likely between 500 ms and 1.5 s. No collective library could save more than a further "
      "25.0% of this job.\n"
      "The job took 9 s: 3 s (33.3%) in collectives, of which 750 ms was waiting for other ranks\n"
      "Most waited for: rank 1 on node7 (500 ms), rank 0 on node6 (250 ms)\n"
      "Tutti served 3000 of 4000 collective calls (75.0%): heat, 2 ranks on 1 host, Open MPI\n"
      "Apart from those, it copied the data of 50000 calls on one-rank communicators\n"
      "Tuning table: site.toml\n"));
  report.saved_seconds = -1;
  report.saved_interval = {-1.5, -0.5};
  report.is_partial = true;
  const std::string json = to_json(report);
  assert_true(to_json(run_report_from_json(json)) == json);
  assert_contains(summary_of(run_report_from_json(json)), "lost about 1 s, 12.5%");
  assert_contains(summary_of(report), "had not ended");
  assert_contains(html_page({document_of(report)}), R"(class="verdict">Verdict on Tutti: slower.)");
  assert_contains(html_page({document_of(timed_example())}), "<title>host: 625 ms</title>");
  assert_true(summary_of(example()).starts_with("Verdict on Tutti: unknown."));
  assert_lacks(terminal_text(document_of(example())), "ate ranks");
}

void a_file_is_named_by_its_job_and_replaced_whole(void**) {
  namespace fs = std::filesystem;
  const std::string process = std::to_string(getpid());
  const fs::path start = fs::current_path();
  const fs::path folder = fs::temp_directory_path() / ("tutti-%j-test-" + process);
  fs::create_directories(folder);
  fs::current_path(folder);
  const std::string pattern = absolute_pattern("%j-%p-%%p-%");
  fs::current_path(start);
  setenv("SLURM_JOB_ID", "77", 1);
  const fs::path file = folder / ("77-" + process + "-%p-%");
  check_writable(file);
  assert_true(fs::is_empty(folder));
  ReportFile{pattern}.deliver(example());
  fs::permissions(file, fs::perms::owner_all);
  fs::create_symlink(file, folder / "link");
  fs::create_hard_link(file, folder / "reader");
  write_file(folder / "link", "new");
  assert_string_equal(read_file(file).c_str(), "new");
  assert_true(fs::status(file).permissions() == fs::perms::owner_all);
  const RunReport old = run_report_from_json(read_file(folder / "reader"));
  assert_true(old.program == "report_test" && old.version == TUTTI_VERSION_TEXT &&
              old.date.ends_with("Z"));
  assert_contains(error_of([&] { write_file(folder, ""); }), "Is a directory");
  assert_contains(error_of([&] { write_file("/dev/full", "text"); }), "No space");
  assert_int_equal(fs::remove_all(folder), 4);
}

void no_job_step_overwrites_anothers_report(void**) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::temp_directory_path() / ("tutti-steps-" + std::to_string(getpid()));
  setenv("SLURM_JOB_ID", "77", 1);
  for (const fs::path& pattern : {folder / "%h/", folder / "%h", folder / "run-%j.json"}) {
    for (int step = 0; step < 2; ++step) {
      ReportFile file{pattern};
      file.deliver(example());
      file.deliver(timed_example());
    }
  }
  assert_true(fs::exists(folder / "run-77.json") && fs::exists(folder / "run-77-2.json"));
  write_file(folder / "cut.json", "{");
  const Document sum = document_of_folder(folder);
  assert_string_equal(sum.conditions.c_str(), "6 jobs of 1 program and 1 user");
  assert_contains(sum.warnings.at(0), "cut.json: not valid JSON");
  assert_contains(terminal_text(sum), "report_test     6        0.03           33.3%");
  assert_int_equal(fs::remove_all(folder), 9);
}

void a_script_gives_its_name_to_the_job(void**) {
  for (const auto& [arguments, name] :
       std::initializer_list<std::pair<std::vector<std::string>, const char*>>{
           {{"/opt/app", "in.dat"}, "app"},
           {{"/usr/bin/python3.11", "-u", "-W", "ignore", "jobs/train.py", "data"}, "train.py"},
           {{"python", "-m", "mpi4py", "-m", "solver"}, "solver"},
           {{"python3", "-c", "print(1)"}, "python3"}}) {
    assert_string_equal(program_name_in(arguments).c_str(), name);
  }
}

void json_has_the_promised_fields_in_any_locale(void**) {
  struct Commas : std::numpunct<char> {
    [[nodiscard]] char do_decimal_point() const override { return ','; }
    [[nodiscard]] std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global({std::locale{}, new Commas});
  const std::string json = to_json(example());
  const std::string again = to_json(run_report_from_json("\xef\xbb\xbf" + json));
  const std::string summary = summary_of(example());
  std::locale::global(before);
  for (const char* field :
       {R"("calls_served": 3000,)", R"("calls_passed": 1000,)", R"("collective": "allreduce")",
        R"("algorithm": "ring")", R"("parameters": "segment=4096")", R"("transport": "shared")",
        R"("min_bytes": 8)", R"("max_bytes": 64)", R"("count": 3000)", R"("seconds": 1.25)",
        R"("reason": "forced")"}) {
    assert_contains(json, field);
  }
  assert_string_equal(again.c_str(), json.c_str());
  assert_contains(summary, "served 3000 of 4000 collective calls (75.0%)");
  assert_contains(summary, "1.25 s");
}

void bad_json_is_refused_with_its_cause(void**) {
  const auto error_with = [](const std::string& from, const std::string& to) {
    std::string json = to_json(example());
    return error_of([&] { run_report_from_json(json.replace(json.find(from), from.size(), to)); });
  };
  assert_contains(error_with("\"count\": 1000", "\"count\": -1"),
                  "calls[1]: \"count\" must be a count");
  assert_contains(error_with("\"ranks\": 2", "\"ranks\": 4294967298"), "\"ranks\" must be a count");
  assert_contains(error_with("\"reason\"", "\"why\""), "calls[0]: \"reason\" is missing");
  assert_contains(error_with("null", "\"much\""), "\"saved_seconds\" must be a number");
  assert_contains(error_with("\"ranks\":", "\"ranks\""), "line 8");
  const std::string deep = std::string(100000, '[') + std::string(100000, ']');
  assert_contains(error_with("\"Open MPI\"", deep), "\"host_mpi\" must be text");
}

void users_text_stays_text(void**) {
  const RunReport report{hostile,
                         2,
                         1,
                         {hostile},
                         {{hostile, hostile, hostile, hostile, hostile, 1, 1 << 30, 1, 1}},
                         hostile,
                         hostile,
                         hostile,
                         hostile,
                         2,
                         1,
                         1,
                         1,
                         true,
                         {{1, hostile, 1}},
                         {},
                         0,
                         hostile,
                         {},
                         0,
                         0,
                         {{hostile, {{hostile, 1, hostile, hostile, 1}, {hostile}}}},
                         {{}, {}}};
  const BenchRow row{hostile, hostile, 8, "", hostile, hostile, 1, 1, 1, 1, {1, 1, 1}, false};
  BenchRow forced = row;
  forced.forced = hostile;
  Table table = built_in_table();
  table.origin = {hostile, hostile, 1, 2};
  table.measurements = {{{}, 8, {{hostile, 1}}}, {{}, 64, {{hostile, 2}}}};
  std::vector documents = {
      document_of(run_report_from_json(to_json(report))),
      document_of(BenchResult{hostile, 2, 1, true, false, false, hostile, {row, forced}}),
      document_of(table)};
  std::string terminal = summary_of(report);
  for (Document& document : documents) {
    document.file = hostile;
    terminal += terminal_text(document);
  }
  const std::string page = html_page(documents);
  assert_contains(terminal, R"(<script>"'&\x1b[2J\n\xff\u202e)");
  assert_contains(page, R"(&#60;script&#62;&#34;&#39;&#38;\x1b[2J\n\xff\u202e)");
  assert_lacks(page, "<script");
  for (const char* raw : {"\x1b", "\xff", "\xe2\x80\xae"}) {
    assert_lacks(page + terminal, raw);
  }
  assert_string_equal(printable("Größe \\ 速").c_str(), "Größe \\ 速");
}

void any_bytes_can_be_shown_and_written(void**) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text(random() % 8, ' ');
    std::ranges::generate(text, [&] { return static_cast<char>(random()); });
    assert_true(std::ranges::none_of(printable(text),
                                     [](unsigned char c) { return c < ' ' || c == 0x7f; }));
    assert_int_equal(run_report_from_json(to_json(RunReport{.notes = {text}})).notes.size(), 1);
  }
}

void figures_are_not_rounded_into_falsehoods(void**) {
  assert_string_equal(format_share(99999, 100000).c_str(), "99.9%");
  assert_string_equal(format_share(1, 100000).c_str(), "0.1%");
  assert_string_equal(format_seconds(999.7e-9).c_str(), "1 us");
  assert_string_equal(format_seconds(86400).c_str(), "86400 s");
}

void every_range_gets_a_few_ticks_inside_it(void**) {
  std::mt19937 random(2);
  std::uniform_real_distribution<double> exponent(0, 1);
  for (int trial = 0; trial < 4000; ++trial) {
    const Axis axis{"", static_cast<Unit>(trial % 4), trial % 8 < 4};
    const double least = axis.unit == Unit::bytes ? std::exp2(2 + 20 * exponent(random))
                                                  : std::exp2(-30 * exponent(random));
    const double most =
        least * (trial % 5 == 0 ? 1 : 1 + std::exp2(30 * std::pow(exponent(random), 3)));
    const Scale scale(axis, {least, most}, 0, 100);
    const std::vector<double> ticks = scale.ticks();
    assert_in_range(ticks.size(), 2, 11);
    for (const double value : {least, most, ticks.front(), ticks.back()}) {
      assert_true(std::abs(scale.pixel_of(value) - 50) < 50.001);
    }
  }
}

void a_plot_leaves_out_what_it_cannot_show(void**) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  Plot plot{"title", {"x", Unit::bytes, true}, {"y", Unit::seconds, true}};
  assert_contains(svg_of(plot), "</svg>");
  plot.series = {{"", {{0, 1}, {8, 0}, {8, infinity}, {8, std::nan("")}, {1024, 2e-6}}}};
  const std::string svg = svg_of(plot);
  assert_contains(svg, "<title>1 KiB: 2 us</title>");
  assert_int_equal(svg.find("<circle"), svg.rfind("<circle"));
  assert_lacks(svg, "nan");
  assert_lacks(svg, "inf");
}

void a_map_joins_neighbours_and_hides_nothing(void**) {
  AlgorithmMap map("title");
  map.add("bcast", 1, 64, "short");
  map.add("bcast", 65, 1024, "short");
  map.add("bcast", 8, 8, "host");
  Palette palette;
  const std::string svg = map.svg(palette);
  assert_contains(svg, "short: 1 B - 1 KiB");
  assert_int_not_equal(svg.find(">bcast<"), svg.rfind(">bcast<"));
}

void a_size_that_is_unknown_is_not_shown(void**) {
  RunReport report = example();
  report.calls = {{"barrier", "short", "", "shared", "model", 0, 0, 10, 0.5}};
  const std::string page = html_page({document_of(report)});
  assert_contains(page, "<td>barrier</td>");
  assert_lacks(page, "by size");
  report.calls = {{"iallreduce", "host", "", "host", "TUTTI_DISABLE is set", 0, 0, 10, 0.5}};
  assert_lacks(summary_of(report) + html_page({document_of(report)}), "0 B");
}

void an_mpi_is_named_briefly(void**) {
  for (const auto& [version, name] : std::initializer_list<std::pair<const char*, const char*>>{
           {"Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4", "Open MPI 4.1.4"},
           {"MPICH Version:\t5.0.2\nMPICH Release date: today", "MPICH 5.0.2"},
           {"Intel(R) MPI Library 2021.17 for Linux* OS\n", "Intel MPI 2021.17"},
           {"MVAPICH2 Version      :\t2.3.7\n", "MVAPICH2 2.3.7"},
           {"", ""}}) {
    assert_string_equal(short_mpi_name(version).c_str(), name);
  }
}

void a_tables_page_shows_its_rules_and_fit(void**) {
  Table table = built_in_table();
  table.rules = {{{Collective::bcast}, {1, 4096}, {}, 7}};
  table.links[0].points = {{8, 1e-7}, {4096, 3e-6}};
  const std::string page = html_page({document_of(table)});
  assert_contains(page, "<title>host: 1 B - 4 KiB</title>");
  assert_contains(page, "<title>measured, 4 KiB: 3 us</title>");
  assert_contains(page, "ts + m tw");
}

}  // namespace
}  // namespace tutti

int main() {
  using namespace tutti;
  const CMUnitTest tests[] = {cmocka_unit_test(merging_joins_rows_that_were_treated_alike),
                              cmocka_unit_test(merged_times_are_means_over_the_ranks),
                              cmocka_unit_test(no_job_step_overwrites_anothers_report),
                              cmocka_unit_test(a_script_gives_its_name_to_the_job),
                              cmocka_unit_test(the_network_and_its_spared_bytes_are_shown),
                              cmocka_unit_test(the_summary_leads_with_what_is_known_of_the_time),
                              cmocka_unit_test(a_file_is_named_by_its_job_and_replaced_whole),
                              cmocka_unit_test(json_has_the_promised_fields_in_any_locale),
                              cmocka_unit_test(bad_json_is_refused_with_its_cause),
                              cmocka_unit_test(users_text_stays_text),
                              cmocka_unit_test(any_bytes_can_be_shown_and_written),
                              cmocka_unit_test(figures_are_not_rounded_into_falsehoods),
                              cmocka_unit_test(every_range_gets_a_few_ticks_inside_it),
                              cmocka_unit_test(a_plot_leaves_out_what_it_cannot_show),
                              cmocka_unit_test(a_map_joins_neighbours_and_hides_nothing),
                              cmocka_unit_test(a_size_that_is_unknown_is_not_shown),
                              cmocka_unit_test(an_mpi_is_named_briefly),
                              cmocka_unit_test(a_tables_page_shows_its_rules_and_fit)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
