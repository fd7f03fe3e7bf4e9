#pragma once

#include <cstddef>
#include <cstdint>

namespace tutti {

template <typename Integer>
constexpr Integer divide_rounding_up(Integer value, Integer divisor) {
  return (value + divisor - 1) / divisor;
}

template <typename Integer>
constexpr Integer round_up(Integer value, Integer multiple) {
  return divide_rounding_up(value, multiple) * multiple;
}

/// The least n with radix**n >= value.
constexpr int log_rounding_up(int value, int radix = 2) {
  int exponent = 0;
  for (long reach = 1; reach < value; reach *= radix) {
    ++exponent;
  }
  return exponent;
}

/// The remainder in 0..modulus-1, also for negative values.
constexpr int wrapped(int value, int modulus) { return (value % modulus + modulus) % modulus; }

/// A hash of two numbers.
constexpr std::uint64_t mix(std::uint64_t first, std::uint64_t second) {
  std::uint64_t bits = (first + 1) * 0x9e3779b97f4a7c15 + second;
  bits = (bits ^ bits >> 32) * 0xd1342543de82ef95;
  return bits ^ bits >> 29;
}

inline constexpr std::size_t cache_line_bytes = 64;

}  // namespace tutti
