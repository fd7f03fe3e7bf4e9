#pragma once

#include <vector>

#include "command/options.hpp"
#include "harness/workload.hpp"
#include "report/bench_result.hpp"

namespace tutti::bench {

/// Races the host MPI, Tutti's choice and, in a sweep, every algorithm. Collective. There is a
/// copy of `row` for each but the host, with the choice first.
std::vector<BenchRow> compare(const Case& shape, const Options& options, const BenchRow& row);

}  // namespace tutti::bench
