// Turns races at some sizes into rules for all sizes.
#pragma once

#include <vector>

#include "calibrate/results.hpp"

namespace tutti::calibrate {

/// For this job's shape and transport alone. Between two raced sizes an algorithm needs the support
/// of both; otherwise the host MPI gets the range. Sizes far beyond the races get no rule.
std::vector<Rule> rules_from(const Setting& setting, const Series& series);

std::vector<Measurement> measurements_from(const Setting& setting, const Series& series);

/// Whether the table's own measurements show libfabric's messages clearly faster than the MPI's.
bool fabric_beats_native(const Table& table);

/// The median of the model's relative error, over every algorithm and size that was raced.
double model_error(const Setting& setting, const std::vector<Series>& all_series);

}  // namespace tutti::calibrate
