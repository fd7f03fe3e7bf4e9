// The parts of tutti-bench that need no MPI.
#include <algorithm>
#include <functional>

#include "command/layout.hpp"
#include "command/options.hpp"
#include "common/text.hpp"
#include "harness/values.hpp"
#include "unit_test.hpp"

namespace tutti::bench {
namespace {

using Sizes = std::vector<std::uint64_t>;

Options options_of(std::string_view line) {
  const std::vector<std::string_view> words = split(line, " ");
  return parse_options({words.begin(), words.end()});
}

Sizes sizes_of(std::string_view line, std::size_t element_bytes = 1) {
  const Options options = options_of(line);
  return options.sizes_for(options.benchmarks[0], element_bytes);
}

void sizes_read_as_in_osu(void**) {
  assert_true(sizes_of("bcast -m 4") == (Sizes{1, 2, 4}));
  assert_true(sizes_of("bcast -m 0:2") == (Sizes{0, 1, 2}));
  assert_true(sizes_of("bcast -m 512k:") == (Sizes{512 << 10, 1 << 20}));
  assert_true(sizes_of("-m2^3:2^7:4 bcast") == (Sizes{8, 32, 128}));
  assert_true(sizes_of("osu_bw --message-size=2M:") == (Sizes{2 << 20, 4 << 20}));
  assert_true(sizes_of("MPI_Barrier -m 8:64") == Sizes{0});
}

void sizes_are_whole_elements_and_never_repeat(void**) {
  assert_true(sizes_of("allreduce -m 1:16", 4) == (Sizes{4, 8, 16}));
  assert_true(sizes_of("allreduce -m 10:100:3", 4) == (Sizes{8, 28, 88}));
  assert_true(sizes_of("allreduce -m 8:18:1.1", 8) == (Sizes{8, 16}));
}

void iterations_may_depend_on_the_size(void**) {
  assert_int_equal(options_of("bcast").iterations.at(8, 77), 77);
  assert_int_equal(options_of("bcast -i 5").iterations.at(1 << 20, 77), 5);
  const Iterations stepped = options_of("bcast -i 8192:100,1048576:10,1:2").iterations;
  assert_int_equal(stepped.at(8192, 0), 100);
  assert_int_equal(stepped.at(8193, 0), 10);
  assert_int_equal(stepped.at(2 << 20, 0), 2);
  assert_int_equal(options_of("bcast -x 8192:10:0").warmup.at(9000, 77), 0);
}

void only_a_comparison_has_fresh_buffers_by_default(void**) {
  assert_false(options_of("bcast").is_fresh);
  assert_true(options_of("bcast --buffers fresh").is_fresh);
  assert_true(options_of("bcast --sweep").is_fresh);
  assert_false(options_of("bcast --buffers Untouched --compare").is_fresh);
}

void mistakes_are_named(void**) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"", "name a benchmark"},
      {"alreduce", "\"alreduce\"; use one of: allreduce"},
      {"bcast -m", "\"-m\" needs a value"},
      {"bcast --json", "\"--json\" needs a value"},
      {"bcast -m 8:big", "-m: \"big\" is not a size"},
      {"bcast -m 64:8", "no size from 64 B to 8 B"},
      {"bcast -m 8:64:1", "-m: \"1\" is not a number from 1.01"},
      {"bcast -i 0", "-i: \"0\" is not a number from 1"},
      {"bcast -z50,100", "-z: \"100\""},
      {"bcast -T long", "mpi_char, mpi_int"},
      {"bcast -k moving", "fixed, rotate"},
      {"bcast -Q", "\"-Q\" is not understood"},
      {"bcast --fast", "\"--fast\" is not understood"},
      {"latency --compare", "nothing to compare"}};
  for (const auto& mistake : mistakes) {
    assert_contains(error_of([&] { sizes_of(mistake.first); }), mistake.second);
  }
}

std::string printed(std::string_view line, const BenchRow& row) {
  const Options options = options_of(line);
  const Benchmark& benchmark = options.benchmarks[0];
  const Extremes extremes{1e-6, 20e-6, std::vector(options.percentiles.size(), 4e-6)};
  return heading_of(benchmark, "MPI_INT", options) +
         (options.compares ? comparison_line(row, options)
                           : osu_line(benchmark, row, extremes, options));
}

void the_layout_is_osus(void**) {
  const BenchRow row{.bytes = 4, .calls = 1000, .seconds = 11.69e-6, .is_right = true};
  assert_string_equal(printed("allreduce", row).c_str(),
                      "# Datatype: MPI_INT.\n"
                      "# Size       Avg Latency(us)\n"
                      "4                      11.69\n");
  assert_contains(printed("allreduce -fc -z99", row),
                  "# Size       Avg Latency(us)   Min Latency(us)   Max Latency(us)  Iterations"
                  "        Validation  P99 Tail Lat(us)\n"
                  "4                      11.69              1.00             20.00        1000"
                  "              Pass              4.00\n");
  assert_string_equal(printed("barrier", row).c_str(), "# Avg Latency(us)\n            11.69\n");
  assert_contains(printed("bandwidth", row),
                  "# Size      Bandwidth (MB/s)\n4                       0.34\n");
}

void an_algorithm_that_cannot_serve_gets_no_time(void**) {
  const BenchRow row{.benchmark = "alltoall", .bytes = 64, .forced = "torus"};
  assert_contains(printed("alltoall --sweep", row), "Algorithm\n# torus cannot serve 64 bytes\n");
  const std::string json = to_json(BenchResult{.rows = {row}});
  assert_true(json.find("seconds") == std::string::npos);
  assert_string_equal(bench_result_from_json(json).rows[0].forced.c_str(), "torus");
}

void the_summary_counts_only_tuttis_own_choice(void**) {
  const auto row = [](std::uint64_t bytes, double speedup, std::uint64_t served,
                      const char* forced) {
    return BenchRow{.bytes = bytes,
                    .forced = forced,
                    .calls = 10,
                    .calls_served = served,
                    .seconds = 1,
                    .host_seconds = speedup,
                    .speedup = {0, speedup, 9}};
  };
  const BenchResult written{.rows = {row(8, 4, 10, ""), row(8, 4.2, 10, "ring"), row(64, 1, 0, ""),
                                     row(64, 2, 10, "ring")}};
  const std::vector<std::string> sentences =
      conclusions_of(bench_result_from_json(to_json(written)).rows);
  assert_contains(sentences.at(0), "geometric mean 2.00x, worst 1.00x at 64 B; Tutti served 50.0%");
  assert_contains(sentences.at(1), "at 1 of 2 sizes");
}

void a_wrong_stale_or_misplaced_element_is_found(void**) {
  constexpr std::size_t count = 1500;
  Values values{Element::int32, Op::sum, 10};
  std::vector<std::int32_t> sum(count);
  std::vector<std::int32_t> other(count);
  values.fill(sum.data(), 0, 0, count);
  values.fill(other.data(), 1, 0, count);
  assert_true(values.match(&other[7], 1, 1, 7, count - 7));
  assert_false(values.match(other.data(), 0, 1, 0, count));
  assert_false(values.match(other.data(), 1, 1, 1024, 100));
  std::ranges::transform(sum, other, sum.begin(), std::plus{});
  assert_true(values.match(sum.data(), 0, 2, 0, count));
  ++sum.back();
  assert_false(values.match(sum.data(), 0, 2, 0, count));
  ++values.generation;
  assert_false(values.match(other.data(), 1, 1, 0, count));
}

}  // namespace
}  // namespace tutti::bench

int main() {
  using namespace tutti::bench;
  const CMUnitTest tests[] = {cmocka_unit_test(sizes_read_as_in_osu),
                              cmocka_unit_test(sizes_are_whole_elements_and_never_repeat),
                              cmocka_unit_test(iterations_may_depend_on_the_size),
                              cmocka_unit_test(only_a_comparison_has_fresh_buffers_by_default),
                              cmocka_unit_test(mistakes_are_named),
                              cmocka_unit_test(the_layout_is_osus),
                              cmocka_unit_test(an_algorithm_that_cannot_serve_gets_no_time),
                              cmocka_unit_test(the_summary_counts_only_tuttis_own_choice),
                              cmocka_unit_test(a_wrong_stale_or_misplaced_element_is_found)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
