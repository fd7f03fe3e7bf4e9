#pragma once

#include "command/layout.hpp"
#include "harness/workload.hpp"

namespace tutti::bench {

/// Times one size as OSU's benchmarks do: a barrier between calls, and the mean over ranks.
/// Collective. It completes `row`, whose times hold on rank 0.
Extremes time_as_osu(const Benchmark& benchmark, const Case& shape, const Options& options,
                     BenchRow& row);

}  // namespace tutti::bench
