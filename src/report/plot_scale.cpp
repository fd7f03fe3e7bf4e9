#include "report/plot_scale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/text.hpp"
#include "report/display.hpp"

namespace tutti {
namespace {

constexpr double most_ticks = 8;
constexpr double fewest_ticks = 3;
/// Far beyond any size or time, and small enough that differences and margins stay finite.
constexpr double largest_value = 1e30;

}  // namespace

Scale::Scale(const Axis& axis, const std::vector<double>& values, double first_pixel,
             double last_pixel)
    : unit_(axis.unit),
      is_logarithmic_(axis.is_logarithmic),
      first_pixel_(first_pixel),
      last_pixel_(last_pixel) {
  bool is_empty = is_logarithmic_;
  for (const double value : values) {
    if (shows(value)) {
      least_ = is_empty ? position_of(value) : std::min(least_, position_of(value));
      most_ = is_empty ? least_ : std::max(most_, position_of(value));
      is_empty = false;
    }
  }
  const double span = most_ - least_;
  const double margin = span > (is_logarithmic_ ? 1e-3 : 1 / largest_value) ? 0.04 * span : 1;
  least_ -= is_logarithmic_ || least_ < 0 ? margin : 0;
  most_ += margin;
}

bool Scale::shows(double value) const {
  return std::abs(value) < largest_value && (!is_logarithmic_ || value > 1 / largest_value);
}

double Scale::position_of(double value) const { return is_logarithmic_ ? std::log2(value) : value; }

double Scale::pixel_of(double value) const {
  return std::lerp(first_pixel_, last_pixel_, (position_of(value) - least_) / (most_ - least_));
}

std::vector<double> Scale::even_ticks(double least, double most) const {
  const double least_step = (most - least) / (most_ticks - 1);
  double step = std::pow(10, std::floor(std::log10(least_step)));
  if (unit_ == Unit::bytes) {
    step = std::max(1.0, std::exp2(std::ceil(std::log2(least_step))));
  }
  for (const double growth : {2.0, 2.5, 2.0}) {
    step *= step < least_step ? growth : 1;
  }
  std::vector<double> ticks;
  for (auto index = std::llround(std::ceil(least / step));
       static_cast<double>(index) * step <= most; ++index) {
    ticks.push_back(static_cast<double>(index) * step);
  }
  return ticks;
}

std::vector<double> Scale::power_ticks(double base) const {
  const double first = least_ / std::log2(base);
  const double last = most_ / std::log2(base);
  const double stride = std::ceil((last - first) / most_ticks);
  const std::vector<double> multiples = base == 10 && last - first < fewest_ticks
                                            ? std::vector<double>{1, 2, 5}
                                            : std::vector<double>{1};
  std::vector<double> ticks;
  for (auto index = std::lround(std::floor(first / stride));
       static_cast<double>(index) * stride <= last; ++index) {
    for (const double multiple : multiples) {
      const double value = multiple * std::pow(base, static_cast<double>(index) * stride);
      if (position_of(value) >= least_ && position_of(value) <= most_) {
        ticks.push_back(value);
      }
    }
  }
  return ticks;
}

std::vector<double> Scale::ticks() const {
  if (!is_logarithmic_) {
    return even_ticks(least_, most_);
  }
  std::vector<double> powers = power_ticks(unit_ == Unit::bytes ? 2 : 10);
  if (static_cast<double>(powers.size()) < fewest_ticks) {
    return even_ticks(std::exp2(least_), std::exp2(most_));
  }
  return powers;
}

std::string Scale::label_of(double value) const {
  if (unit_ == Unit::bytes && value >= 0 && value < 0x1p63 && value == std::floor(value)) {
    return format_size(static_cast<std::uint64_t>(value));
  }
  if (unit_ == Unit::seconds) {
    return format_seconds(value);
  }
  return fmt::format("{:.4g}{}", value, unit_ == Unit::factor ? "x" : "");
}

}  // namespace tutti
