// What the calibration tells its user.
#pragma once

#include <string>
#include <vector>

#include "calibrate/results.hpp"

namespace tutti::calibrate {

/// The measured links and costs.
std::string describe_machine(const Table& table);

/// What the table's rules do with each collective, the speed-up to expect, and how sure that is.
std::string describe_races(const Table& table, const std::vector<Series>& all_series);

/// What became of the provider that the user named, if any.
std::string describe_provider(const Table& table, const std::string& named);

/// The line for a job script, quoted for a shell.
std::string job_script_line(const std::string& table_path);

}  // namespace tutti::calibrate
