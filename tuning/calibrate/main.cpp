// tutti-calibrate: measures a machine, races Tutti against the host MPI, and writes a tuning table.
#include <fmt/format.h>
#include <tutti.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <filesystem>

#include "calibrate/job.hpp"
#include "calibrate/links.hpp"
#include "calibrate/local_costs.hpp"
#include "calibrate/mpi_track.hpp"
#include "calibrate/rules.hpp"
#include "calibrate/summary.hpp"
#include "common/text.hpp"
#include "harness/job.hpp"
#include "harness/race.hpp"
#include "harness/timing.hpp"
#include "report/display.hpp"
#include "report/files.hpp"
#include "select/table_merge.hpp"

namespace tutti::calibrate {
namespace {

struct Options {
  std::string output;
  double budget_seconds = 60;
};

/// None if all that was asked for is the help or the version.
std::optional<Options> parse_options(const std::vector<std::string>& arguments) {
  Options options;
  std::string budget = "60";
  CLI::App app{
      "Measures this job's links, races Tutti against the host MPI and writes a tuning "
      "table. Start it as you would your program, on the same hosts and ranks.",
      "tutti-calibrate"};
  app.set_version_flag("--version", "tutti-calibrate " TUTTI_VERSION_TEXT);
  app.add_option("-o,--output", options.output, "The table to write, or to merge into")
      ->required()
      ->type_name("FILE");
  app.add_option("--budget", budget, "The most time to take")
      ->type_name("SECONDS")
      ->capture_default_str();
  try {
    app.parse(std::vector<std::string>{arguments.rbegin(), arguments.rend()});
  } catch (const CLI::Success& request) {
    if (bench::rank_in(MPI_COMM_WORLD) == 0) {
      app.exit(request);
    }
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError{fmt::format("{}; see `tutti-calibrate --help`", error.what())};
  }
  const std::optional<double> seconds = parse_seconds(budget);
  if (!seconds || *seconds < 1) {
    throw InputError{
        fmt::format("--budget cannot be {:?}; use 1 second or more, such as 60 or 5min", budget)};
  }
  options.budget_seconds = *seconds;
  return options;
}

double measure_barrier(const Setting& setting, double budget_seconds) {
  const Series series{Collective::barrier};
  const Candidate best = setting.appraiser(series, 0).ranking().front();
  const std::string pick = from_first_rank(format_pick(best.pick));
  bench::Workload workload{{.collective = series.collective}, MPI_COMM_WORLD};
  const double latency = from_first_rank(best.seconds());
  const bench::Effort effort{
      .rounds = 5, .round_seconds = std::max(8 * latency, std::min(0.004, budget_seconds / 2000))};
  const std::vector<double> seconds =
      bench::race(workload, {{bench::Side::tutti, pick}}, effort).front().seconds;
  return seconds.empty() ? 0 : median_of(seconds);
}

/// Only rank 0's result counts.
Table measure_machine(const Job& job, const std::string& mpi_version, double budget_seconds) {
  Table table = built_in_table();
  table.rules.clear();
  table.origin = {this_processor(), mpi_version, job.layout.host_count(), job.layout.rank_count()};
  measure_local_costs(table.costs);
  // Each rank prices the probes of the links for itself, and all must force the same.
  table.costs = from_first_rank(table.costs);
  for (const LinkEntry& link : measure_links(job, table, budget_seconds)) {
    std::erase_if(table.links,
                  [&](const LinkEntry& old) { return old.is_built_in && old.kind == link.kind; });
    table.links.push_back(link);
  }
  const Link widest = job.has_shared_memory ? job.layout.widest_link() : Link::network;
  const LinkModel& model = table.link(widest, job.wire).model;
  const double ts = model.lines.front().ts;
  if (const LinkEntry& nearest = table.link(Link::cache, job.wire);
      job.ranks_per_processor > 1 && !nearest.is_built_in) {
    table.costs.yield = nearest.model.lines.front().ts;
  }
  table.postal = {measure_ports(job, model, budget_seconds),
                  static_cast<int>(std::clamp(std::round(ts / model.gap), 1.0, 64.0))};
  table.costs.barrier = measure_barrier(job.setting(table), budget_seconds);
  return table;
}

void add_results(const Setting& setting, const std::vector<Series>& all_series, Table& table) {
  for (const Series& series : all_series) {
    std::ranges::copy(rules_from(setting, series), std::back_inserter(table.rules));
    std::ranges::copy(measurements_from(setting, series), std::back_inserter(table.measurements));
  }
  table.origin.model_error = model_error(setting, all_series);
}

void check_output(const std::string& path, const std::string& mpi_version) {
  check_writable(path);
  try {
    table_to_extend(path, mpi_version);
  } catch (const InputError& error) {
    throw InputError{
        fmt::format("{}. The file is left as it is: mend it, or give -o another", error.what())};
  }
}

/// The file is read afresh, since other jobs may have added to it. Minutes of measuring are not
/// lost to a full disk, or to a file that has been spoilt meanwhile.
void merge_into(const std::string& path, const Table& table) {
  std::string text = format_table(table);
  try {
    text = format_table(merged(table_to_extend(path, table.origin.host_mpi), table));
    write_file(path, text);
  } catch (const InputError& error) {
    bench::say(text);
    throw InputError{fmt::format("{}; the table is on the standard output instead", error.what())};
  }
  bench::say(fmt::format(
      "\nWrote {}. Put this line in your job script:\n\n    {}\n\n"
      "Or keep the table as ~/.config/tutti/{}, where jobs under this MPI find it.\n",
      printable(path), job_script_line(std::filesystem::absolute(path).lexically_normal()),
      table_name_for(table.origin.host_mpi)));
}

int run(const std::vector<std::string>& arguments) {
  const double start_seconds = bench::now_seconds();
  const std::optional<Options> options = parse_options(arguments);
  if (!options) {
    return 0;
  }
  if (bench::size_of(MPI_COMM_WORLD) < 2) {
    throw InputError{"one rank has no links to measure; start it with mpirun -n 2 or more"};
  }
  const std::string mpi_version = bench::describe_run(true, false).host_mpi;
  bench::on_first_rank([&] { check_output(options->output, mpi_version); });
  std::vector<std::string> already_told;
  const Settings settings = parse_settings(tutti_variables(environ), already_told);
  const Job job{settings};
  bench::say(fmt::format("Calibrating {} on {}, for at most {:g} s.\n\n",
                         counted(static_cast<std::uint64_t>(job.layout.rank_count()), "rank"),
                         counted(static_cast<std::uint64_t>(job.layout.host_count()), "host"),
                         options->budget_seconds));
  Table table = measure_machine(job, mpi_version, options->budget_seconds);
  bench::say(describe_machine(table));
  if (bench::rank_in(MPI_COMM_WORLD) == 0) {
    MpiTrack track{start_seconds, options->budget_seconds};
    const std::vector<Series> all_series = run_campaign(job.setting(table), track);
    MpiTrack::finish();
    add_results(job.setting(table), all_series, table);
    if (job.layout.host_count() > 1 && track.has_proved_right() && fabric_beats_native(table)) {
      table.provider = settings.provider;
    }
    bench::say(describe_races(table, all_series) + describe_provider(table, settings.provider));
  } else {
    follow_heats();
  }
  bench::on_first_rank([&] { merge_into(options->output, table); });
  return 0;
}

}  // namespace
}  // namespace tutti::calibrate

[[gnu::visibility("default")]] int main(int argc, char** argv) {
  // Left over from a job script, these would steer or slow what is measured.
  for (const char* name : {"TUTTI_ALGORITHM", "TUTTI_LEARN", "TUTTI_REPORT", "TUTTI_REPRODUCIBLE",
                           "TUTTI_TABLE", "TUTTI_VERIFY"}) {
    unsetenv(name);
  }
  setenv("TUTTI_RACE", "0", 1);
  // A job with the table has libfabric from the start, so that is what to measure.
  setenv("TUTTI_PROVIDER", "auto", 0);
  return tutti::bench::run_job("tutti-calibrate", argc, argv, tutti::calibrate::run);
}
