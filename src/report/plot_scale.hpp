#pragma once

#include <string>
#include <vector>

#include "report/plot.hpp"

namespace tutti {

/// Maps an axis's values to pixels, and picks round values for its ticks.
class Scale {
 public:
  /// Covers those of `values` that the axis can show.
  Scale(const Axis& axis, const std::vector<double>& values, double first_pixel, double last_pixel);

  [[nodiscard]] bool shows(double value) const;
  [[nodiscard]] double pixel_of(double value) const;
  [[nodiscard]] std::vector<double> ticks() const;
  [[nodiscard]] std::string label_of(double value) const;

 private:
  [[nodiscard]] double position_of(double value) const;
  [[nodiscard]] std::vector<double> even_ticks(double least, double most) const;
  [[nodiscard]] std::vector<double> power_ticks(double base) const;

  Unit unit_;
  bool is_logarithmic_;
  double first_pixel_;
  double last_pixel_;
  /// Positions: logarithms to base 2 on a logarithmic axis.
  double least_ = 0;
  double most_ = 0;
};

}  // namespace tutti
