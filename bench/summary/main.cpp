// Turns the runs of bench/peers into Markdown tables and SVG plots.
//
//   peers-summary tables RUNS PLOTS          prints the tables, and writes the plots into PLOTS
//   peers-summary toughest SURVEY COLLECTIVE prints the host MPI's best setting
#include <fmt/format.h>

#include <array>

#include "common/text.hpp"
#include "report/display.hpp"
#include "report/files.hpp"
#include "report/pages/size_plots.hpp"
#include "summary/runs.hpp"
#include "summary/scoreboard.hpp"

namespace tutti::bench {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> collectives = {"allreduce", "allgather", "alltoall"};
constexpr std::array<std::string_view, 5> peers = {"ompi4", "ompi5", "mpich5", "impi", "mvapich"};

std::string peer_name(const std::vector<Run>& runs) {
  return markup_text(runs.front().result.host_mpi);
}

std::string cell_of(const Curve& curve) {
  const SpeedupSummary summary = speedups_of(curve);
  return summary.is_compared() ? fmt::format("**{:.2f}** ({:.2f} at {})", summary.geometric_mean,
                                             summary.worst, format_size(summary.worst_bytes))
                               : "not run";
}

/// A row for each peer that ran the part.
std::string table_of(const fs::path& folder, std::string_view part, std::string_view caption) {
  std::string rows;
  for (const std::string_view peer : peers) {
    const std::vector<Run> runs = read_runs(folder / peer / part);
    const std::vector<Run> survey = read_runs(folder / peer / "survey");
    if (runs.empty()) {
      continue;
    }
    rows += "| " + peer_name(runs);
    Curve all;
    for (const std::string_view collective : collectives) {
      const Curve curve = (part == "survey" ? toughest_curve : median_curve)(runs, collective);
      rows += " | " + cell_of(curve);
      rows += part == "forced" ? fmt::format(", `{}`", toughest_run(survey, collective)) : "";
      all.insert(all.end(), curve.begin(), curve.end());
    }
    const SpeedupSummary summary = speedups_of(all);
    rows += fmt::format(" | {} | {} |\n", format_share(summary.calls_served, summary.calls),
                        runs.size() / (part == "forced" ? collectives.size() : 1));
  }
  return rows.empty()
             ? ""
             : fmt::format(
                   "\n{}\n\n| Host MPI | Allreduce | Allgather | Alltoall | Served | Runs |\n"
                   "|---|---|---|---|--:|--:|\n{}",
                   caption, rows);
}

/// Writes the collective's plots at the peers' defaults, and returns Markdown that shows them.
std::string plot(const fs::path& folder, std::string_view collective, const fs::path& plots) {
  Plot speedups = speedup_plot(fmt::format("{}: Tutti's speed-up", collective));
  // One peer's large speed-ups would else flatten the others'.
  speedups.y.is_logarithmic = true;
  Plot times = time_plot(fmt::format("{}: latency", collective));
  std::vector<Run> every_run;
  for (std::size_t index = 0; index < peers.size(); ++index) {
    const std::vector<Run> runs = read_runs(folder / peers[index] / "defaults");
    if (runs.empty()) {
      continue;
    }
    const Series empty{.name = runs.front().result.host_mpi, .colour = index};
    Series& speedup = speedups.series.emplace_back(empty);
    Series& time = times.series.emplace_back(empty);
    for (const BenchRow& row : median_curve(runs, collective)) {
      const auto size = static_cast<double>(row.bytes);
      speedup.points.push_back({size, row.speedup.median, row.speedup.low, row.speedup.high});
      time.points.push_back({size, row.host_seconds});
    }
    every_run.insert(every_run.end(), runs.begin(), runs.end());
  }
  if (every_run.empty()) {
    return {};
  }
  Series& ours = times.series.emplace_back(Series{.name = "Tutti", .colour = darkest_colour});
  for (const BenchRow& row : median_curve(every_run, collective)) {
    ours.points.push_back({static_cast<double>(row.bytes), row.seconds});
  }
  write_file(plots / fmt::format("{}-speedup.svg", collective), svg_of(speedups));
  write_file(plots / fmt::format("{}-latency.svg", collective), svg_of(times));
  return fmt::format(
      "\n![{0}: speed-up by size]({0}-speedup.svg)\n![{0}: latency by size]({0}-latency.svg)\n",
      collective);
}

std::string tables_of(const fs::path& folder, const fs::path& plots) {
  std::string text =
      "Tutti's speed-up, on 2 ranks unless stated: the geometric mean over sizes, and the worst\n"
      "size. Each size's speed-up is the median of the runs.\n";
  text += scoreboard_of(folder / "board");
  text += table_of(folder, "defaults", "At the host's defaults, 8 B to 8 MiB, fresh buffers:");
  text += table_of(folder, "control", "The same with nothing preloaded, which shows the noise:");
  text += table_of(folder, "untouched", "With untouched buffers:");
  text += table_of(folder, "odd", "At sizes that are not powers of two, 24 B to 6 MiB:");
  text += table_of(folder, "forced", "Against the host's best forced algorithm or component:");
  text +=
      table_of(folder, "survey",
               "Against whichever setting is best at each size. Each setting ran once, so noise\n"
               "counts against Tutti:");
  for (const std::string_view collective : collectives) {
    text += plot(folder, collective, plots);
  }
  return text;
}

int run(const std::vector<std::string>& arguments) {
  if (arguments.size() == 3 && arguments[0] == "tables") {
    fmt::print("{}", tables_of(arguments[1], arguments[2]));
  } else if (arguments.size() == 3 && arguments[0] == "toughest") {
    fmt::print("{}\n", toughest_run(read_runs(arguments[1]), arguments[2]));
  } else {
    throw InputError{"this program is run by bench/peers"};
  }
  return 0;
}

}  // namespace
}  // namespace tutti::bench

int main(int argc, char** argv) {
  try {
    return tutti::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    tutti::warn(error.what());
    return 1;
  }
}
