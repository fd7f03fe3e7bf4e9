#include "report/bench_result.hpp"

#include <algorithm>

#include "report/json.hpp"
#include "report/run_summary.hpp"

namespace tutti {
namespace {

Json json_of(const BenchRow& row) {
  Json json = {{"benchmark", row.benchmark}, {"datatype", row.datatype}, {"bytes", row.bytes}};
  if (!row.forced.empty()) {
    json["forced"] = row.forced;
  }
  json["calls"] = row.calls;
  if (row.calls == 0) {
    return json;
  }
  json.update({{"calls_served", row.calls_served},
               {"algorithm", row.algorithm},
               {"parameters", row.parameters},
               {"seconds", row.seconds}});
  if (row.is_compared()) {
    json.update({{"host_seconds", row.host_seconds},
                 {"speedup", row.speedup.median},
                 {"speedup_low", row.speedup.low},
                 {"speedup_high", row.speedup.high}});
  }
  if (row.is_right) {
    json["valid"] = *row.is_right;
  }
  return json;
}

BenchRow bench_row_from(const JsonInput& json) {
  BenchRow row;
  row.benchmark = json_field<std::string>(json, "benchmark");
  row.datatype = json_field<std::string>(json, "datatype");
  row.bytes = json_field<std::uint64_t>(json, "bytes");
  row.forced = json.contains("forced") ? json_field<std::string>(json, "forced") : "";
  row.calls = json_field<std::uint64_t>(json, "calls");
  if (row.calls == 0) {
    return row;
  }
  row.calls_served = json_field<std::uint64_t>(json, "calls_served");
  row.algorithm = json_field<std::string>(json, "algorithm");
  row.parameters = json_field<std::string>(json, "parameters");
  row.seconds = json_field<double>(json, "seconds");
  if (json.contains("host_seconds")) {
    row.host_seconds = json_field<double>(json, "host_seconds");
    row.speedup.median = json_field<double>(json, "speedup");
    row.speedup.low = json_field<double>(json, "speedup_low");
    row.speedup.high = json_field<double>(json, "speedup_high");
  }
  if (json.contains("valid")) {
    row.is_right = json_field<bool>(json, "valid");
  }
  return row;
}

bool is_choice(const BenchRow& row) { return row.forced.empty() && row.is_compared(); }

/// Speed-ups are compared, not times, since they were taken round by round.
bool is_near_the_best(const BenchRow& choice, const std::vector<BenchRow>& rows) {
  constexpr double near = 1.1;
  const auto is_beaten_by = [&](double speedup) { return speedup > near * choice.speedup.median; };
  return !is_beaten_by(1) && std::ranges::none_of(rows, [&](const BenchRow& row) {
    return row.bytes == choice.bytes && is_beaten_by(row.speedup.median);
  });
}

}  // namespace

std::string to_json(const BenchResult& result) {
  Json rows = Json::array();
  for (const BenchRow& row : result.rows) {
    rows.push_back(json_of(row));
  }
  return json_text({{"host_mpi", result.host_mpi},
                    {"ranks", result.ranks},
                    {"hosts", result.hosts},
                    {"fresh_buffers", result.is_fresh},
                    {"in_place", result.is_in_place},
                    {"strided", result.is_strided},
                    {"timing", result.timing},
                    {"results", rows}});
}

BenchResult bench_result_from_json(std::string_view text) {
  const JsonInput file = parse_json(text);
  BenchResult result;
  read_json_list(file, "results",
                 [&](const JsonInput& row) { result.rows.push_back(bench_row_from(row)); });
  result.host_mpi = json_field<std::string>(file, "host_mpi");
  result.ranks = json_field<int>(file, "ranks");
  result.hosts = json_field<int>(file, "hosts");
  result.is_fresh = json_field<bool>(file, "fresh_buffers");
  result.is_in_place = json_field<bool>(file, "in_place");
  result.is_strided = file.contains("strided") && json_field<bool>(file, "strided");
  result.timing = file.contains("timing") ? json_field<std::string>(file, "timing") : "";
  return result;
}

std::string describe_conditions(const BenchResult& result) {
  return fmt::format(
      "{}; {} buffers{}{}{}", describe_job(result.ranks, result.hosts, result.host_mpi),
      result.is_fresh ? "fresh" : "untouched", result.is_in_place ? ", in place" : "",
      result.is_strided ? ", strided" : "", result.timing.empty() ? "" : ", " + result.timing);
}

SpeedupSummary speedups_of(const std::vector<BenchRow>& rows) {
  SpeedupSummary summary;
  std::vector<double> speedups;
  for (const BenchRow& row : rows) {
    if (row.forced.empty()) {
      summary.calls += row.calls;
      summary.calls_served += row.calls_served;
    }
    if (!is_choice(row)) {
      continue;
    }
    if (speedups.empty() || row.speedup.median < summary.worst) {
      summary.worst = row.speedup.median;
      summary.worst_bytes = row.bytes;
    }
    speedups.push_back(row.speedup.median);
  }
  summary.geometric_mean = speedups.empty() ? 0 : geometric_mean_of(speedups);
  return summary;
}

std::vector<std::string> conclusions_of(const std::vector<BenchRow>& rows) {
  const SpeedupSummary summary = speedups_of(rows);
  if (!summary.is_compared()) {
    return {};
  }
  std::vector<std::string> sentences = {fmt::format(
      "Speed-up: geometric mean {:.2f}x, worst {:.2f}x at {}; Tutti served {} of the calls.",
      summary.geometric_mean, summary.worst, format_size(summary.worst_bytes),
      format_share(summary.calls_served, summary.calls))};
  if (std::ranges::any_of(rows, [](const BenchRow& row) { return !row.forced.empty(); })) {
    const auto near = std::ranges::count_if(
        rows, [&](const BenchRow& row) { return is_choice(row) && is_near_the_best(row, rows); });
    sentences.push_back(fmt::format("Tutti's choice is within 10% of the best at {} of {} sizes.",
                                    near, std::ranges::count_if(rows, is_choice)));
  }
  return sentences;
}

}  // namespace tutti
