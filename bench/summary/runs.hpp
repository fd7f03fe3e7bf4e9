// The runs that bench/peers leaves as FOLDER/PEER/PART/NAME.json.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "report/bench_result.hpp"

namespace tutti::bench {

/// One collective's rows, by size.
using Curve = std::vector<BenchRow>;

struct Run {
  std::string name;  ///< In a survey, the host MPI's setting.
  BenchResult result;
};

/// Empty if the part was not run.
std::vector<Run> read_runs(const std::filesystem::path& folder);

Curve curve_of(const Run& run, std::string_view collective);

/// At each size, the medians over the runs, with the least and greatest speed-up as its spread.
Curve median_curve(const std::vector<Run>& runs, std::string_view collective);

/// At each size, the row of the run that left Tutti the least speed-up.
Curve toughest_curve(const std::vector<Run>& runs, std::string_view collective);

/// The name of the run that left Tutti the least geometric mean; empty if none has the collective.
std::string toughest_run(const std::vector<Run>& runs, std::string_view collective);

}  // namespace tutti::bench
