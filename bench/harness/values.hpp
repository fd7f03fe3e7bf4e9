#pragma once

#include <cstddef>
#include <cstdint>

#include "common/operation.hpp"

namespace tutti::bench {

/// Inputs that any rank can work out for any other, so that results are checked with no messages.
/// They are whole numbers of `bits` bits: if those are few, every order of summation agrees.
struct Values {
  static constexpr int bits_of_any_element = 7;

  Element element = Element::float64;  ///< int8, int32, int64, uint64, float32 or float64.
  Op op = Op::sum;                     ///< sum, max or min.
  int bits = 0;
  bool is_strided = false;       ///< A buffer has them in every other place.
  std::uint64_t generation = 0;  ///< Each has other values.

  [[nodiscard]] std::size_t element_bytes() const;
  /// In elements, from one to the next.
  [[nodiscard]] std::size_t step() const { return is_strided ? 2 : 1; }

  /// Writes `count` elements of the input of rank `owner`, from index `first` on.
  void fill(void* buffer, int owner, std::size_t first, std::size_t count) const;

  /// Whether `buffer` holds those elements reduced over `owner_count` ranks, from `owner` on.
  [[nodiscard]] bool match(const void* buffer, int owner, int owner_count, std::size_t first,
                           std::size_t count) const;
};

}  // namespace tutti::bench
