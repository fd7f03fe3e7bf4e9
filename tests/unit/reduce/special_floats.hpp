#pragma once

#include <array>
#include <limits>

namespace tutti::test {

/// From -infinity to +infinity in ascending order, then NaNs of both signs.
template <typename Float>
std::array<Float, 16> special_floats() {
  using Limits = std::numeric_limits<Float>;
  return {-Limits::infinity(),
          -Limits::max(),
          -1,
          -Limits::min(),
          -Limits::denorm_min(),
          -Float{0},
          0,
          Limits::denorm_min(),
          Limits::min(),
          1,
          Limits::max(),
          Limits::infinity(),
          Limits::quiet_NaN(),
          -Limits::quiet_NaN(),
          Limits::signaling_NaN(),
          -Limits::signaling_NaN()};
}

inline constexpr std::size_t first_nan = 12;

}  // namespace tutti::test
