#include <fmt/format.h>

#include <cmath>

#include "common/collective.hpp"
#include "common/text.hpp"
#include "report/bench_result.hpp"
#include "report/pages/algorithm_map.hpp"
#include "report/pages/document.hpp"
#include "report/pages/size_plots.hpp"

namespace tutti {
namespace {

/// The rows of one benchmark and datatype, by size.
using Rows = std::vector<BenchRow>;

std::string label_of(const BenchRow& row) {
  return row.datatype.empty() ? row.benchmark : row.benchmark + ", " + row.datatype;
}

std::vector<Rows> groups_of(const BenchResult& result) {
  std::vector<Rows> groups;
  for (const BenchRow& row : result.rows) {
    if (groups.empty() || label_of(groups.back().front()) != label_of(row) ||
        groups.back().back().bytes > row.bytes) {
      groups.emplace_back();
    }
    groups.back().push_back(row);
  }
  return groups;
}

bool is_point_to_point(const BenchRow& row) {
  return row.benchmark == "latency" || row.benchmark == "bandwidth";
}

bool has_place_on_map(const BenchRow& row) {
  return !is_point_to_point(row) && row.benchmark != name_of(Collective::barrier);
}

double megabytes_per_second(const BenchRow& row) {
  return static_cast<double>(row.bytes) / row.seconds / 1e6;
}

std::vector<std::string> plots_of(const Rows& rows) {
  const bool is_bandwidth = rows.front().benchmark == "bandwidth";
  Plot times = time_plot(is_bandwidth ? "Bandwidth in MB/s" : "Latency");
  times.y = is_bandwidth ? Axis{} : times.y;
  Plot speedups = speedup_plot("Speed-up over the host MPI");
  for (const BenchRow& row : rows) {
    if (row.calls == 0) {
      continue;
    }
    const auto size = static_cast<double>(row.bytes);
    const std::string name = is_point_to_point(row) ? ""
                             : row.forced.empty()   ? "Tutti"
                                                    : row.forced;
    series_named(times, name)
        .points.push_back({size, is_bandwidth ? megabytes_per_second(row) : row.seconds});
    if (row.is_compared() && row.forced.empty()) {
      series_named(times, "host").points.push_back({size, row.host_seconds});
      series_named(speedups, name)
          .points.push_back({size, row.speedup.median, row.speedup.low, row.speedup.high});
    } else if (row.is_compared()) {
      series_named(speedups, name).points.push_back({size, row.speedup.median});
    }
  }
  if (rows.back().bytes == 0) {
    return {};
  }
  return speedups.series.empty() ? std::vector{svg_of(times)}
                                 : std::vector{svg_of(times), svg_of(speedups)};
}

std::vector<std::string> cells_of(const BenchRow& row, const BenchRow& first) {
  std::vector<std::string> cells = {format_size(row.bytes),
                                    row.calls == 0 ? "" : format_seconds(row.seconds)};
  if (is_point_to_point(first)) {
    cells.push_back(fmt::format("{:.2f}", megabytes_per_second(row)));
    return cells;
  }
  if (row.calls == 0) {
    cells.resize(first.is_compared() ? 6 : 3);
    cells.push_back(row.forced + " cannot serve");
    return cells;
  }
  if (first.is_compared()) {
    cells.insert(cells.end(),
                 {format_seconds(row.host_seconds), fmt::format("{:.2f}x", row.speedup.median),
                  fmt::format("{:.2f}-{:.2f}", row.speedup.low, row.speedup.high)});
  }
  cells.push_back(format_share(row.calls_served, row.calls));
  cells.push_back(fmt::format("{}{}{}{}", row.algorithm, row.parameters.empty() ? "" : ":",
                              row.parameters, row.forced.empty() ? "" : " (forced)"));
  return cells;
}

TextTable table_of(const Rows& rows) {
  const BenchRow& first = rows.front();
  TextTable table{.columns = {{"size", true}, {"time", true}}};
  if (is_point_to_point(first)) {
    table.columns.push_back({"MB/s", true});
  } else {
    if (first.is_compared()) {
      table.columns.insert(table.columns.end(),
                           {{"host MPI", true}, {"speed-up", true}, {"spread", true}});
    }
    table.columns.insert(table.columns.end(), {{"served", true}, {"algorithm"}});
  }
  for (const BenchRow& row : rows) {
    table.rows.push_back(cells_of(row, first));
  }
  return table;
}

std::string fastest_at(const Rows& rows, std::uint64_t bytes) {
  std::string name = "host";
  double best = 1;
  for (const BenchRow& row : rows) {
    if (row.bytes == bytes && row.speedup.median > best) {
      name = row.algorithm;
      best = row.speedup.median;
    }
  }
  return name;
}

/// A size stands for those up to half-way to its neighbours.
void add_lanes(const Rows& rows, AlgorithmMap& chosen, AlgorithmMap& fastest) {
  Rows choices;
  std::ranges::copy_if(rows, std::back_inserter(choices),
                       [](const BenchRow& row) { return row.forced.empty(); });
  std::uint64_t least = rows.front().bytes;
  for (std::size_t index = 0; index < choices.size(); ++index) {
    const BenchRow& row = choices[index];
    const std::uint64_t next = choices[std::min(index + 1, choices.size() - 1)].bytes;
    const double middle = std::sqrt(static_cast<double>(row.bytes) * static_cast<double>(next));
    const std::uint64_t most =
        std::max(least, static_cast<std::uint64_t>(std::min(middle, 0x1p62)));
    chosen.add(label_of(row), least, most, row.algorithm);
    fastest.add(label_of(row), least, most, fastest_at(rows, row.bytes));
    least = most + 1;
  }
}

std::vector<Document::Headline> headlines_of(const BenchResult& result) {
  const SpeedupSummary summary = speedups_of(result.rows);
  std::vector<Document::Headline> headlines;
  if (summary.is_compared()) {
    headlines = {{fmt::format("{:.2f}x", summary.geometric_mean), "speed-up, geometric mean"},
                 {fmt::format("{:.2f}x", summary.worst),
                  "at the worst size, " + format_size(summary.worst_bytes)}};
  }
  if (!std::ranges::all_of(result.rows, is_point_to_point)) {
    headlines.push_back(
        {format_share(summary.calls_served, summary.calls), "of the calls served by Tutti"});
  }
  return headlines;
}

}  // namespace

Document document_of(const BenchResult& result) {
  Document document{.kind = "Benchmark",
                    .conditions = describe_conditions(result),
                    .headlines = headlines_of(result)};
  AlgorithmMap chosen("What Tutti chose");
  AlgorithmMap fastest("What was fastest");
  for (const Rows& rows : groups_of(result)) {
    document.sections.push_back(
        {label_of(rows.front()), conclusions_of(rows), plots_of(rows), table_of(rows)});
    if (has_place_on_map(rows.front())) {
      add_lanes(rows, chosen, fastest);
    }
  }
  if (std::ranges::any_of(result.rows, has_place_on_map)) {
    Palette palette;
    Section maps{.title = "Algorithms", .figures = {chosen.svg(palette)}};
    if (!std::ranges::all_of(result.rows, &std::string::empty, &BenchRow::forced)) {
      maps.figures.push_back(fastest.svg(palette));
    }
    document.sections.insert(document.sections.begin(), maps);
  }
  for (const BenchRow& row : result.rows) {
    if (row.is_right == false) {
      document.warnings.push_back(fmt::format("{} of {} gave a wrong result ({})", label_of(row),
                                              format_size(row.bytes), row.algorithm));
    }
  }
  return document;
}

}  // namespace tutti
