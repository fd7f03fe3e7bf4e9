#include "summary/scoreboard.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "common/text.hpp"
#include "report/display.hpp"
#include "summary/runs.hpp"

namespace tutti::bench {
namespace {

constexpr std::size_t worst_cells_shown = 40;

/// A row of the board.
struct Call {
  std::string job;
  std::string benchmark;

  // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
  friend auto operator<=>(const Call&, const Call&) = default;
};

/// One size of a call, timed in one way.
struct Cell {
  Call call;
  std::string manner;
  BenchRow median;
  std::string noise;
};

/// By their types and timing.
std::map<std::string, std::vector<Run>> runs_by_manner(const std::filesystem::path& folder) {
  std::map<std::string, std::vector<Run>> manners;
  for (const Run& run : read_runs(folder)) {
    manners[(run.result.is_strided ? "strided, " : "") + run.result.timing].push_back(run);
  }
  return manners;
}

void add_cells_of_job(const std::filesystem::path& folder, std::vector<Cell>& cells) {
  std::map<std::string, std::vector<Run>> controls = runs_by_manner(folder / "host");
  for (const auto& [manner, runs] : runs_by_manner(folder / "tutti")) {
    std::string benchmark;
    for (const BenchRow& row : runs.front().result.rows) {
      if (std::exchange(benchmark, row.benchmark) == row.benchmark) {
        continue;
      }
      const Curve control = median_curve(controls[manner], benchmark);
      for (const BenchRow& median : median_curve(runs, benchmark)) {
        const auto same = std::ranges::find(control, median.bytes, &BenchRow::bytes);
        cells.push_back({{folder.filename(), benchmark},
                         manner,
                         median,
                         same != control.end() ? fmt::format("{:.2f}", same->speedup.median) : ""});
      }
    }
  }
}

std::string worst_cells(const std::vector<Cell>& cells) {
  std::string text =
      "\nThe worst cells. Noise is the same cell's speed-up with nothing preloaded.\n\n"
      "| Job | Call | Size | Timed | Speed-up | Least | Most | Noise |\n"
      "|---|---|--:|---|--:|--:|--:|--:|\n";
  for (std::size_t index = 0; index < std::min(worst_cells_shown, cells.size()); ++index) {
    const auto& [call, manner, median, noise] = cells[index];
    text += fmt::format("| {} | {} | {} | {} | **{:.2f}** | {:.2f} | {:.2f} | {} |\n",
                        markup_text(call.job), markup_text(call.benchmark),
                        format_size(median.bytes), markup_text(manner), median.speedup.median,
                        median.speedup.low, median.speedup.high, noise);
  }
  return text;
}

std::string means(const std::vector<Cell>& cells) {
  std::map<Call, Curve> curves;
  for (const Cell& cell : cells) {
    curves[cell.call].push_back(cell.median);
  }
  std::multimap<double, std::string> rows;
  for (const auto& [call, curve] : curves) {
    const SpeedupSummary summary = speedups_of(curve);
    rows.emplace(
        summary.geometric_mean,
        fmt::format("| {} | {} | **{:.2f}** | {:.2f} at {} | {} |\n", markup_text(call.job),
                    markup_text(call.benchmark), summary.geometric_mean, summary.worst,
                    format_size(summary.worst_bytes),
                    format_share(summary.calls_served, summary.calls)));
  }
  std::string text =
      "\nEach call's geometric mean over all its cells:\n\n"
      "| Job | Call | Mean | Worst | Served |\n|---|---|--:|--:|--:|\n";
  for (const auto& [mean, row] : rows) {
    text += row;
  }
  return text;
}

}  // namespace

std::string scoreboard_of(const std::filesystem::path& folder) {
  std::vector<Cell> cells;
  std::error_code absent;
  for (const std::filesystem::path& job : std::filesystem::directory_iterator(folder, absent)) {
    add_cells_of_job(job, cells);
  }
  std::ranges::sort(cells, {}, [](const Cell& cell) { return cell.median.speedup.median; });
  return cells.empty() ? "" : worst_cells(cells) + means(cells);
}

}  // namespace tutti::bench
