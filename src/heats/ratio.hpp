#pragma once

#include <span>
#include <vector>

namespace tutti {

/// From two contenders' seconds: how many times faster `own` was in each round.
std::vector<double> ratios_by_round(std::span<const double> other, std::span<const double> own);

/// How many times faster one contender is than another, from heats in which both ran. A machine
/// has moods that outlast a heat, so a heat counts as one sample however many rounds it has.
class Ratio {
 public:
  /// Their seconds, round by round.
  void add_heat(std::span<const double> other, std::span<const double> own);

  [[nodiscard]] int heats() const { return static_cast<int>(logs_.size()); }
  /// The geometric mean of the heats' medians; 1 before the first.
  [[nodiscard]] double value() const;
  /// Bounds on it that each hold about nine times in ten.
  [[nodiscard]] double least() const;
  [[nodiscard]] double most() const;
  /// Whether more than a quarter of the heats fell below `ratio`.
  [[nodiscard]] bool is_often_below(double ratio) const;

 private:
  std::vector<double> logs_;
  double round_variances_ = 0;  ///< Of each heat's median, as its rounds show it; summed.
  double mean_ = 0;
  double doubt_ = 0;
};

}  // namespace tutti
