// What the calibration tells its user.
#pragma once

#include <string>
#include <vector>

#include "calibrate/results.hpp"

namespace tutti::calibrate {

/// The measured links and costs.
std::string describe_machine(const Table& table);

/// The speed-up to expect of each collective, and the model's error.
std::string describe_races(const Table& table, const std::vector<Series>& all_series);

/// The line for a job script, quoted for a shell.
std::string job_script_line(const std::string& table_path);

}  // namespace tutti::calibrate
