// tutti-bench: OSU's benchmarks for the collectives, and a fair comparison with the host.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "command/comparison.hpp"
#include "command/osu_timing.hpp"
#include "common/text.hpp"
#include "harness/job.hpp"
#include "harness/timing.hpp"
#include "report/display.hpp"
#include "report/files.hpp"

namespace tutti::bench {
namespace {

std::string datatype_name(const Benchmark& benchmark, Element element) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  PMPI_Type_get_name(mpi_type_of(element, benchmark.is_reduction()), name.data(), &length);
  return benchmark.has_size() ? name.data() : "";
}

Case case_of(const Benchmark& benchmark, Element element, const Options& options) {
  return {.collective = benchmark.collective,
          .element = element,
          .is_fresh = options.is_fresh,
          .is_in_place = options.is_in_place,
          .root = options.root,
          .rotates_root = options.rotates_root,
          .shares_bytes = true,
          .form = benchmark.form,
          .is_strided = options.is_strided,
          .timing = !options.is_one_by_one   ? Timing::by_collective
                    : *options.is_one_by_one ? Timing::one_by_one
                                             : Timing::back_to_back};
}

/// Those within the memory limit.
std::vector<std::uint64_t> sizes_of(const Benchmark& benchmark, Case shape,
                                    const Options& options) {
  std::vector<std::uint64_t> sizes =
      options.sizes_for(benchmark, Values{shape.element}.element_bytes());
  const auto too_large = std::ranges::find_if(sizes, [&](std::uint64_t bytes) {
    shape.bytes = bytes;
    return Workload::memory_bytes(shape, size_of(MPI_COMM_WORLD)) > options.memory_limit_bytes;
  });
  if (too_large != sizes.end()) {
    const std::string message = fmt::format(
        "{} of {} and more needs a buffer above the limit of {}; raise it with -M",
        benchmark.name(), format_size(*too_large), format_size(options.memory_limit_bytes));
    if (too_large == sizes.begin()) {
      throw InputError{message};
    }
    say("# " + message + '\n', stderr);
  }
  sizes.erase(too_large, sizes.end());
  return sizes;
}

std::vector<BenchRow> run_sizes(const Benchmark& benchmark, Element element,
                                const Options& options) {
  Case shape = case_of(benchmark, element, options);
  const std::vector<std::uint64_t> sizes = sizes_of(benchmark, shape, options);
  const std::string datatype = datatype_name(benchmark, element);
  say(heading_of(benchmark, datatype, options));
  std::vector<BenchRow> rows;
  for (const std::uint64_t bytes : sizes) {
    shape.bytes = bytes;
    BenchRow row{std::string{benchmark.name()}, datatype, bytes};
    if (options.compares) {
      for (const BenchRow& compared : compare(shape, options, row)) {
        say(comparison_line(rows.emplace_back(compared), options));
      }
    } else {
      const Extremes extremes = time_as_osu(benchmark, shape, options, row);
      say(osu_line(benchmark, rows.emplace_back(row), extremes, options));
    }
  }
  for (const std::string& sentence : conclusions_of(rows)) {
    say("# " + sentence + '\n');
  }
  return rows;
}

/// Before the run, so that no results are lost to a mistake.
void check_fits_job(const Options& options) {
  const int ranks = size_of(MPI_COMM_WORLD);
  if (options.root >= ranks) {
    throw InputError{fmt::format("-k: there is no rank {} in a job of {}", options.root, ranks)};
  }
  if (ranks < 2 && !std::ranges::all_of(options.benchmarks, &Benchmark::is_collective)) {
    throw InputError{"latency and bandwidth need two ranks; start it with mpirun -n 2"};
  }
  if (!options.json_file.empty()) {
    on_first_rank([&] { check_writable(options.json_file); });
  }
}

/// OSU's layout has no place for it, and scripts read the standard output.
void tell_share_served(const std::vector<BenchRow>& rows) {
  const SpeedupSummary summary = speedups_of(rows);
  const std::string share = format_share(summary.calls_served, summary.calls);
  say(fmt::format("# Tutti served {} of the timed calls.\n", share), stderr);
}

int run(const std::vector<std::string>& arguments) {
  const Options options = parse_options(arguments);
  if (!options.text_to_show.empty()) {
    say(options.text_to_show);
    return 0;
  }
  check_fits_job(options);
  BenchResult result = describe_run(options.is_fresh, options.is_in_place);
  result.is_strided = options.is_strided;
  result.timing = !options.is_one_by_one   ? ""
                  : *options.is_one_by_one ? "one by one"
                                           : "back to back";
  for (const Benchmark& benchmark : options.benchmarks) {
    say(title_of(benchmark));
    say(options.compares ? "# " + describe_conditions(result) + '\n' : "");
    for (const Element element : options.elements_for(benchmark)) {
      const std::vector<BenchRow> rows = run_sizes(benchmark, element, options);
      result.rows.insert(result.rows.end(), rows.begin(), rows.end());
    }
  }
  if (!options.compares && std::ranges::any_of(options.benchmarks, &Benchmark::is_collective)) {
    tell_share_served(result.rows);
  }
  if (!options.json_file.empty()) {
    on_first_rank([&] { write_file(options.json_file, to_json(result)); });
  }
  if (std::ranges::any_of(result.rows, [](const BenchRow& row) { return row.is_right == false; })) {
    say("tutti-bench: a result was wrong; to see whether it is the host MPI's, repeat with "
        "TUTTI_DISABLE=1\n",
        stderr);
    return 1;
  }
  return 0;
}

}  // namespace
}  // namespace tutti::bench

[[gnu::visibility("default")]] int main(int argc, char** argv) {
  return tutti::bench::run_job("tutti-bench", argc, argv, tutti::bench::run);
}
