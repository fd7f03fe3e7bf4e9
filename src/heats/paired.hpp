#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace tutti {

/// How many times faster one side is, from pairs of runs. A few disturbed runs do not sway it: it
/// is the estimate of Hodges and Lehmann, with the interval of Wilcoxon's signed ranks.
struct PairedSpeedup {
  /// Fewer leave more than one chance in 16 that the truth lies outside all of them.
  static constexpr std::size_t fewest_pairs = 5;

  /// From each pair's speed-up.
  explicit PairedSpeedup(const std::vector<double>& ratios);

  /// "faster", "slower" or "no difference".
  [[nodiscard]] std::string_view verdict() const;
  /// Whether the interval is narrow, or far from 1, so that more pairs would tell little.
  [[nodiscard]] bool is_settled() const;

  double estimate;
  // The truth lies between these 19 times in 20.
  double low;
  double high;
};

}  // namespace tutti
