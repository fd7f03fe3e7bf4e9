// MPI's predefined reductions, in words that need no mpi.h.
#pragma once

#include <compare>
#include <cstdint>

namespace tutti {

enum class Op : std::uint8_t {
  sum,
  product,
  max,
  min,
  logical_and,
  logical_or,
  logical_xor,
  bit_and,
  bit_or,
  bit_xor,
  max_location,
  min_location,
};

/// Pairs are packed: the index follows the value with no padding before or after it.
enum class Element : std::uint8_t {
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
  long_double,
  float128,
  float16,
  bfloat16,
  complex_float32,
  complex_float64,
  complex_long_double,
  complex_float128,
  pair_int16_int32,
  pair_int32_int32,
  pair_int64_int32,
  pair_float32_int32,
  pair_float64_int32,
  pair_long_double_int32,
  pair_float32_float32,
  pair_float64_float64,
};

struct Operation {
  Op op;
  Element element;

  // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
  friend auto operator<=>(const Operation&, const Operation&) = default;
};

/// What a reduction demands of the order of its operands. Each implies those before it.
enum class Order : std::uint8_t {
  any,        ///< Exact: neither order nor grouping changes a bit.
  same_bits,  ///< Commutative but not exact: all ranks must evaluate the same expression.
  rank,       ///< Not commutative: operands stay in rank order.
  tree,       ///< Reproducible: r joins r ^ 1, then r ^ 2, and so on, in rank order.
};

}  // namespace tutti
