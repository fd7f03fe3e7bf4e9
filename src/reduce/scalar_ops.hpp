// What each operation does to one element. The vector kernels give the same bits.
#pragma once

#include <cfloat>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace tutti::scalar {

static_assert(LDBL_MANT_DIG == 64 || LDBL_MANT_DIG == 113, "long double must be x87's or IEEE's");
#if LDBL_MANT_DIG == 113
using Float128 = long double;
#else
using Float128 = __float128;
#endif

/// The bytes of a T that hold its value: x87's long double ends in padding.
template <typename T>
inline constexpr std::size_t value_bytes = std::is_same_v<T, long double>&& LDBL_MANT_DIG == 64
                                               ? 10
                                               : sizeof(T);

template <typename T>
T load(const std::byte* from) {
  T value;
  std::memcpy(static_cast<void*>(&value), from, sizeof(T));
  return value;
}

/// Zeroes the padding, which would otherwise differ from rank to rank.
template <typename T>
void store(std::byte* to, const T& value) {
  std::memcpy(to, &value, value_bytes<T>);
  std::memset(to + value_bytes<T>, 0, sizeof(T) - value_bytes<T>);
}

template <typename T>
void store(std::byte* to, const std::complex<T>& value) {
  store(to, value.real());
  store(to + sizeof(T), value.imag());
}

template <typename Float>
using BitsOf =
    std::conditional_t<sizeof(Float) == 4, std::uint32_t,
                       std::conditional_t<sizeof(Float) == 8, std::uint64_t, __uint128_t>>;

/// A float's bits, with its sign in the top one.
template <typename Float>
BitsOf<Float> bits_of(Float value) {
  BitsOf<Float> bits = 0;
  std::memcpy(&bits, &value, value_bytes<Float>);
  return bits << 8 * (sizeof(Float) - value_bytes<Float>);
}

/// The value with the largest key wins. Floats are in a total order, so that no result depends on
/// the order of operands: -0 lies just below +0, and every NaN wins, in both MAX and MIN.
template <bool is_max, typename T>
auto key_of(T value) {
  if constexpr (std::is_integral_v<T>) {
    return is_max ? value : static_cast<T>(~value);
  } else {
    using Bits = BitsOf<T>;
    constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
    const Bits bits = is_max ? bits_of(value) : bits_of(value) ^ sign;
    const Bits ascending = (bits & sign) != 0 ? ~bits : bits ^ sign;
    // With -infinity at 0, the NaNs below it wrap round to the top.
    return ascending - ~bits_of(static_cast<T>(-std::numeric_limits<float>::infinity()));
  }
}

struct Sum {
  template <typename T>
  static T of(T left, T right) {
    return static_cast<T>(left + right);
  }
};

struct Product {
  template <typename T>
  static T of(T left, T right) {
    if constexpr (std::is_integral_v<T>) {
      // Narrow operands would be promoted to int, which must not overflow.
      return static_cast<T>(std::uint64_t{left} * right);
    } else {
      return left * right;
    }
  }
};

template <bool is_max>
struct Extreme {
  template <typename T>
  static T of(T left, T right) {
    return key_of<is_max>(left) > key_of<is_max>(right) ? left : right;
  }
};

struct BitAnd {
  template <typename T>
  static T of(T left, T right) {
    return left & right;
  }
};

struct BitOr {
  template <typename T>
  static T of(T left, T right) {
    return left | right;
  }
};

struct BitXor {
  template <typename T>
  static T of(T left, T right) {
    return left ^ right;
  }
};

template <typename Bitwise>
struct Logical {
  template <typename T>
  static T of(T left, T right) {
    return Bitwise::of(T{left != 0}, T{right != 0});
  }
};

template <typename T, typename Combine>
void combine(void* out, const void* left, const void* right, std::size_t element_count) {
  for (std::size_t at = 0; at < element_count * sizeof(T); at += sizeof(T)) {
    store(static_cast<std::byte*>(out) + at,
          Combine::of(load<T>(static_cast<const std::byte*>(left) + at),
                      load<T>(static_cast<const std::byte*>(right) + at)));
  }
}

}  // namespace tutti::scalar
