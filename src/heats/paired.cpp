#include "heats/paired.hpp"

#include <algorithm>
#include <cmath>

#include "report/statistics.hpp"

namespace tutti {

PairedSpeedup::PairedSpeedup(const std::vector<double>& ratios) {
  std::vector<double> means_of_two;
  for (std::size_t first = 0; first < ratios.size(); ++first) {
    for (std::size_t second = 0; second <= first; ++second) {
      means_of_two.push_back(std::sqrt(ratios[first] * ratios[second]));
    }
  }
  std::ranges::sort(means_of_two);
  const auto n = static_cast<double>(ratios.size());
  const double deviation = std::sqrt(n * (n + 1) * (2 * n + 1) / 24);
  const auto outside = static_cast<std::size_t>(std::max(0.0, n * (n + 1) / 4 - 1.96 * deviation));
  estimate = median_of(means_of_two);
  low = means_of_two[outside];
  high = means_of_two[means_of_two.size() - 1 - outside];
}

bool PairedSpeedup::is_settled() const {
  constexpr double narrow = 1.08;
  // Stopping as soon as the interval leaves 1 behind would find differences in mere noise.
  constexpr double clear = 1.03;
  return high < narrow * low || low > clear || high < 1 / clear;
}

std::string_view PairedSpeedup::verdict() const {
  // Nobody would notice less, however sure it is.
  constexpr double least_noticed = 1.02;
  if (low > 1 && estimate > least_noticed) {
    return "faster";
  }
  return high < 1 && estimate < 1 / least_noticed ? "slower" : "no difference";
}

}  // namespace tutti
