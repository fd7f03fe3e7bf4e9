// Which candidates are worth the time that racing them takes.
#pragma once

#include <vector>

#include "calibrate/results.hpp"

namespace tutti::calibrate {

/// Those that the model gives a chance, best first. One that costs exactly what an earlier one does
/// most likely sends the same messages, and comes last. For a series with an op, only the
/// algorithms that encode its values.
std::vector<Pick> favourites(const Setting& setting, const Series& series, std::uint64_t bytes);

/// `pick` with other segment sizes, windows and copies, where they would make a difference.
std::vector<Pick> retunings(const Setting& setting, const Series& series, std::uint64_t bytes,
                            const Pick& pick);

/// For a collective whose ranks share no size, and which therefore needs one pick for all sizes.
std::vector<Pick> all_rounders(const Setting& setting, const Series& series);

}  // namespace tutti::calibrate
