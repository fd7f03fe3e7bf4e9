#include "command/layout.hpp"

#include <fmt/format.h>

#include "report/display.hpp"

namespace tutti::bench {
namespace {

constexpr double million = 1e6;

std::string field(std::string_view text) { return fmt::format("{:>18}", text); }
std::string field(double number) { return fmt::format("{:18.2f}", number); }

bool is_bandwidth(const Benchmark& benchmark) {
  return benchmark.kind == Benchmark::Kind::bandwidth;
}

bool shows_ranks(const Benchmark& benchmark, const Options& options) {
  return options.is_full && benchmark.is_collective();
}

std::string_view validation_of(const BenchRow& row) {
  return row.is_right.value_or(false) ? "Pass" : "Fail";
}

std::string osu_heading(const Benchmark& benchmark, const Options& options) {
  const std::string_view mean = is_bandwidth(benchmark) ? "Bandwidth (MB/s)" : "Avg Latency(us)";
  std::string line =
      benchmark.has_size() ? fmt::format("{:<10}{}", "# Size", field(mean)) : "# Avg Latency(us)";
  if (benchmark.form == CallForm::nonblocking) {
    line = (benchmark.has_size() ? fmt::format("{:<10}{}", "# Size", field("Overall(us)"))
                                 : "# Overall(us)    ") +
           field("Compute(us)");
    line += options.is_full
                ? field("Coll. Init(us)") + field("MPI_Test(us)") + field("MPI_Wait(us)")
                : "";
    line += field("Pure Comm.(us)") + field("Overlap(%)");
  }
  if (shows_ranks(benchmark, options)) {
    line +=
        fmt::format("{}{}{:>12}", field("Min Latency(us)"), field("Max Latency(us)"), "Iterations");
  }
  line += options.validates ? field("Validation") : "";
  for (const int percentile : options.percentiles) {
    line += field(
        fmt::format("P{} Tail {}", percentile, is_bandwidth(benchmark) ? "BW(MB/s)" : "Lat(us)"));
  }
  return line;
}

std::string comparison_heading(const Options& options) {
  return fmt::format("{:<10}{:>14}{:>14}{:>10}{:>14}{:>8}{}{}  Algorithm", "# Size", "Tutti(us)",
                     "Host(us)", "Speedup", "Spread", "Served",
                     options.is_full ? "  Iterations" : "",
                     options.validates ? "  Validation" : "");
}

}  // namespace

std::string title_of(const Benchmark& benchmark) {
  std::string name{benchmark.name()};
  name[0] = static_cast<char>(name[0] - 'a' + 'A');
  return fmt::format("\n# Tutti MPI {}{} Test v{}\n", name,
                     benchmark.is_collective() ? " Latency" : "", TUTTI_VERSION_TEXT);
}

std::string heading_of(const Benchmark& benchmark, std::string_view datatype,
                       const Options& options) {
  return fmt::format(
      "{}{}\n", benchmark.has_size() ? fmt::format("# Datatype: {}.\n", datatype) : "",
      options.compares ? comparison_heading(options) : osu_heading(benchmark, options));
}

std::string osu_line(const Benchmark& benchmark, const BenchRow& row, const Extremes& extremes,
                     const Options& options) {
  const auto figure = [&](double seconds) {
    return is_bandwidth(benchmark) ? static_cast<double>(row.bytes) / seconds / million
                                   : seconds * million;
  };
  const auto& [start, compute, test, wait] = extremes.overlap;
  const bool overlaps = benchmark.form == CallForm::nonblocking;
  const double first = figure(overlaps ? start + compute + test + wait : row.seconds);
  std::string line = benchmark.has_size() ? fmt::format("{:<10}{}", row.bytes, field(first))
                                          : fmt::format("{:17.2f}", first);
  if (overlaps) {
    line += field(figure(compute));
    line += options.is_full ? field(figure(start)) + field(figure(test)) + field(figure(wait)) : "";
    line += field(figure(row.seconds)) +
            field(std::max(0.0, 100 - 100 * (start + test + wait) / row.seconds));
  }
  if (shows_ranks(benchmark, options)) {
    line += fmt::format("{}{}{:>12}", field(figure(extremes.fastest_rank)),
                        field(figure(extremes.slowest_rank)), row.calls);
  }
  line += options.validates ? field(validation_of(row)) : "";
  for (const double seconds : extremes.percentiles) {
    line += field(figure(seconds));
  }
  return line + '\n';
}

std::string comparison_line(const BenchRow& row, const Options& options) {
  if (row.calls == 0) {
    return fmt::format("# {} cannot serve {} bytes\n", row.forced, row.bytes);
  }
  return fmt::format("{:<10}{:14.3f}{:14.3f}{:10.2f}{:>14}{:>8}{}{}  {}{}{}{}{}\n", row.bytes,
                     row.seconds * million, row.host_seconds * million, row.speedup.median,
                     fmt::format("{:.2f}-{:.2f}", row.speedup.low, row.speedup.high),
                     format_share(row.calls_served, row.calls),
                     options.is_full ? fmt::format("{:>12}", row.calls) : "",
                     options.validates ? fmt::format("{:>12}", validation_of(row)) : "",
                     row.algorithm, row.parameters.empty() ? "" : ":", row.parameters,
                     options.sweeps && row.forced.empty() ? " (chosen)" : "",
                     options.validates || row.is_right.value_or(true) ? "" : " WRONG RESULT");
}

}  // namespace tutti::bench
