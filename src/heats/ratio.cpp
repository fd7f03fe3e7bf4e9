#include "heats/ratio.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "report/statistics.hpp"

namespace tutti {
namespace {

/// How far heats are taken to differ, until there are several to show it.
constexpr double least_deviation = 0.02;
constexpr double nine_in_ten = 1.3;
/// A median's standard error, from its samples' mean distance to it, over the root of their number.
constexpr double error_of_median = 1.6;

double squared(double value) { return value * value; }

}  // namespace

std::vector<double> ratios_by_round(std::span<const double> other, std::span<const double> own) {
  std::vector<double> ratios(own.size());
  std::ranges::transform(other, own, ratios.begin(), std::divides{});
  return ratios;
}

void Ratio::add_heat(std::span<const double> other, std::span<const double> own) {
  std::vector<double> rounds = ratios_by_round(other, own);
  std::ranges::transform(rounds, rounds.begin(), [](double ratio) { return std::log(ratio); });
  const double median = median_of(rounds);
  logs_.push_back(median);
  // An interrupted round says no more against the median than a merely bad one.
  constexpr double farthest = 0.25;
  const auto count = static_cast<double>(rounds.size());
  double distance = 0;
  for (const double round : rounds) {
    distance += std::min(farthest, std::abs(round - median)) / count;
  }
  round_variances_ += squared(error_of_median * distance) / count;

  mean_ = std::accumulate(logs_.begin(), logs_.end(), 0.0) / heats();
  double variances = squared(least_deviation) + round_variances_ / heats();
  for (const double heat : logs_) {
    variances += squared(heat - mean_);
  }
  doubt_ = nine_in_ten * std::sqrt(variances) / heats();
}

double Ratio::value() const { return std::exp(mean_); }
double Ratio::least() const { return std::exp(mean_ - doubt_); }
double Ratio::most() const { return std::exp(mean_ + doubt_); }

bool Ratio::is_often_below(double ratio) const {
  const double limit = std::log(ratio);
  return 4 * std::ranges::count_if(logs_, [&](double heat) { return heat < limit; }) > heats();
}

}  // namespace tutti
