// The lines that tutti-bench prints. Without --compare they are laid out as OSU's are.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "command/options.hpp"
#include "report/bench_result.hpp"

namespace tutti::bench {

/// The parts of a non-blocking call beside a computation, in seconds.
struct Overlap {
  double start = 0;
  double compute = 0;
  double test = 0;
  double wait = 0;
};

/// What OSU's layout shows beyond the mean, in seconds.
struct Extremes {
  double fastest_rank = 0;
  double slowest_rank = 0;
  std::vector<double> percentiles;
  Overlap overlap;
};

std::string title_of(const Benchmark& benchmark);
std::string heading_of(const Benchmark& benchmark, std::string_view datatype,
                       const Options& options);
std::string osu_line(const Benchmark& benchmark, const BenchRow& row, const Extremes& extremes,
                     const Options& options);
std::string comparison_line(const BenchRow& row, const Options& options);

}  // namespace tutti::bench
