// Which candidates are worth the time that racing them takes.
#pragma once

#include <vector>

#include "calibrate/results.hpp"

namespace tutti::calibrate {

/// The model's few favourites, best first. For a series with an op, only the algorithms that encode
/// its values.
std::vector<Pick> shortlist(const Setting& setting, const Series& series, std::uint64_t bytes);

/// `pick` with other segment sizes, windows and copies, where they would make a difference.
std::vector<Pick> retunings(const Setting& setting, const Series& series, std::uint64_t bytes,
                            const Pick& pick);

}  // namespace tutti::calibrate
