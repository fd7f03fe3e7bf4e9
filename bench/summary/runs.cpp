#include "summary/runs.hpp"

#include <algorithm>
#include <map>

#include "report/files.hpp"

namespace tutti::bench {
namespace {

std::map<std::uint64_t, Curve> rows_by_size(const std::vector<Run>& runs,
                                            std::string_view collective) {
  std::map<std::uint64_t, Curve> sizes;
  for (const Run& run : runs) {
    for (const BenchRow& row : curve_of(run, collective)) {
      sizes[row.bytes].push_back(row);
    }
  }
  return sizes;
}

}  // namespace

std::vector<Run> read_runs(const std::filesystem::path& folder) {
  std::vector<Run> runs;
  std::error_code absent;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder, absent)) {
    if (file.extension() == ".json") {
      runs.push_back({file.stem(), bench_result_from_json(read_file(file))});
    }
  }
  std::ranges::sort(runs, {}, &Run::name);
  return runs;
}

Curve curve_of(const Run& run, std::string_view collective) {
  Curve curve;
  std::ranges::copy_if(run.result.rows, std::back_inserter(curve),
                       [&](const BenchRow& row) { return row.benchmark == collective; });
  return curve;
}

Curve median_curve(const std::vector<Run>& runs, std::string_view collective) {
  Curve curve;
  for (const auto& [bytes, rows] : rows_by_size(runs, collective)) {
    BenchRow& median = curve.emplace_back(BenchRow{.bytes = bytes});
    std::vector<double> seconds;
    std::vector<double> host_seconds;
    std::vector<double> speedups;
    for (const BenchRow& row : rows) {
      seconds.push_back(row.seconds);
      host_seconds.push_back(row.host_seconds);
      speedups.push_back(row.speedup.median);
      median.calls += row.calls;
      median.calls_served += row.calls_served;
    }
    median.seconds = median_of(seconds);
    median.host_seconds = median_of(host_seconds);
    median.speedup = {std::ranges::min(speedups), median_of(speedups), std::ranges::max(speedups)};
  }
  return curve;
}

Curve toughest_curve(const std::vector<Run>& runs, std::string_view collective) {
  Curve curve;
  for (const auto& [bytes, rows] : rows_by_size(runs, collective)) {
    curve.push_back(
        std::ranges::min(rows, {}, [](const BenchRow& row) { return row.speedup.median; }));
  }
  return curve;
}

std::string toughest_run(const std::vector<Run>& runs, std::string_view collective) {
  std::string name;
  double least = 0;
  for (const Run& run : runs) {
    const SpeedupSummary summary = speedups_of(curve_of(run, collective));
    if (summary.is_compared() && (name.empty() || summary.geometric_mean < least)) {
      name = run.name;
      least = summary.geometric_mean;
    }
  }
  return name;
}

}  // namespace tutti::bench
