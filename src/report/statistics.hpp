#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace tutti {

/// The value that `fraction` of `values` lie below, interpolated. `values` must not be empty.
inline double quantile_of(std::vector<double> values, double fraction) {
  std::sort(values.begin(), values.end());
  const double place = fraction * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                   place - std::floor(place));
}

inline double median_of(const std::vector<double>& values) { return quantile_of(values, 0.5); }

/// Half of the values lie between `low` and `high`.
struct Quartiles {
  double low = 0;
  double median = 0;
  double high = 0;
};

inline Quartiles quartiles_of(const std::vector<double>& values) {
  return {quantile_of(values, 0.25), median_of(values), quantile_of(values, 0.75)};
}

inline double geometric_mean_of(const std::vector<double>& values) {
  double logarithms = 0;
  for (const double value : values) {
    logarithms += std::log(value);
  }
  return std::exp(logarithms / static_cast<double>(values.size()));
}

}  // namespace tutti
