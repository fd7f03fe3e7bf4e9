// Every kernel, on every instruction set that this CPU has, against the language's own operators.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "reduce/kernels.hpp"
#include "reduce/scalar_ops.hpp"
#include "special_floats.hpp"

#include "unit_test.hpp"

namespace tutti::test {
namespace {

using enum Element;
using scalar::Float128;
using Bytes = std::vector<unsigned char>;

/// Operands and results, packed. The operands' padding is junk, and the results' is zero.
struct Cases {
  Bytes left;
  Bytes right;
  Bytes expected;

  template <typename T>
  void add(T left_value, T right_value, T result) {
    append(left, left_value, 0x5a);
    append(right, right_value, 0xc3);
    append(expected, result, 0);
  }

  template <typename T>
  static void append(Bytes& bytes, T value, unsigned char padding) {
    bytes.resize(bytes.size() + sizeof(T), padding);
    std::memcpy(&bytes[bytes.size() - sizeof(T)], &value, scalar::value_bytes<T>);
  }
};

enum class Target : std::uint8_t { apart, left, right };

bool is_right(Kernel kernel, const Cases& cases, std::size_t size, std::size_t count,
              Target target) {
  // One byte before the data leaves it unaligned, and one after shows an overrun.
  const auto framed = [&](const Bytes& data) {
    const std::size_t bytes = std::min(count * size, data.size());
    Bytes frame(bytes + 2, 0x77);
    std::copy_n(data.begin(), bytes, frame.begin() + 1);
    return frame;
  };
  Bytes left = framed(cases.left);
  Bytes right = framed(cases.right);
  Bytes apart(left.size(), 0x77);
  Bytes& out = target == Target::apart ? apart : target == Target::left ? left : right;
  kernel(&out[1], &left[1], &right[1], count);
  return out == framed(cases.expected);
}

void verify(Operation operation, const Cases& cases) {
  const std::size_t size = size_of(operation.element);
  const std::size_t all = cases.left.size() / size;
  assert_int_equal(all * size, cases.left.size());
  for (int set = 0; set <= static_cast<int>(best_instruction_set()); ++set) {
    const Kernel kernel = find_kernel(operation, static_cast<InstructionSet>(set));
    assert_non_null(kernel);
    for (std::size_t count = all; count <= all; count -= 1 + count / 40) {
      for (const Target target : {Target::apart, Target::left, Target::right}) {
        if (!is_right(kernel, cases, size, count, target)) {
          fail_msg("op %d on %zu of element %d, with instruction set %d",
                   static_cast<int>(operation.op), count, static_cast<int>(operation.element), set);
        }
      }
    }
  }
}

template <typename T>
T integer_result(Op op, T left, T right) {
  T wrapped{};
  switch (op) {
    case Op::sum:
      __builtin_add_overflow(left, right, &wrapped);
      return wrapped;
    case Op::product:
      __builtin_mul_overflow(left, right, &wrapped);
      return wrapped;
    case Op::max:
      return std::max(left, right);
    case Op::min:
      return std::min(left, right);
    case Op::logical_and:
      return left != 0 && right != 0;
    case Op::logical_or:
      return left != 0 || right != 0;
    case Op::logical_xor:
      return (left != 0) != (right != 0);
    case Op::bit_and:
      return left & right;
    case Op::bit_or:
      return left | right;
    default:
      return left ^ right;
  }
}

template <typename T>
void verify_integers(Element element) {
  using Limits = std::numeric_limits<T>;
  const std::array<T, 5> edges = {0, 0, 1, Limits::min(), Limits::max()};
  std::mt19937_64 random{sizeof(T)};
  const auto draw = [&] {
    return random() % 2 == 0 ? edges[random() % 5] : static_cast<T>(random());
  };
  for (int index = 0; index <= static_cast<int>(Op::bit_xor); ++index) {
    const auto op = static_cast<Op>(index);
    Cases cases;
    for (int nth = 0; nth < 600; ++nth) {
      const T left = draw();
      const T right = draw();
      cases.add(left, right, integer_result(op, left, right));
    }
    verify({op, element}, cases);
    assert_true(is_exact({op, element}));
  }
}

void integers_wrap_and_compare_by_their_own_sign(void**) {
  verify_integers<std::int8_t>(int8);
  verify_integers<std::int16_t>(int16);
  verify_integers<std::int32_t>(int32);
  verify_integers<std::int64_t>(int64);
  verify_integers<std::uint8_t>(uint8);
  verify_integers<std::uint16_t>(uint16);
  verify_integers<std::uint32_t>(uint32);
  verify_integers<std::uint64_t>(uint64);
}

template <typename Float>
void verify_arithmetic(Element real, Element complex) {
  std::mt19937_64 random{sizeof(Float)};
  const auto draw = [&] { return static_cast<Float>(static_cast<std::int32_t>(random())) / 7; };
  Cases sums;
  Cases products;
  Cases complex_products;
  for (int nth = 0; nth < 100; ++nth) {
    const auto [a, b, c, d] = std::array<Float, 4>{draw(), draw(), draw(), draw()};
    sums.add(a, b, a + b);
    products.add(a, b, a * b);
    complex_products.add(a, c, a * c - b * d);
    complex_products.add(b, d, a * d + b * c);
  }
  verify({Op::sum, real}, sums);
  verify({Op::product, real}, products);
  verify({Op::sum, complex}, sums);
  verify({Op::product, complex}, complex_products);
  assert_false(is_exact({Op::sum, real}) || is_exact({Op::product, complex}));
}

void floats_round_as_scalar_code_does(void**) {
  verify_arithmetic<float>(float32, complex_float32);
  verify_arithmetic<double>(float64, complex_float64);
  verify_arithmetic<long double>(long_double, complex_long_double);
  verify_arithmetic<Float128>(float128, complex_float128);
}

/// Which of two of `special_floats` wins. NaNs lie above all else, and among them the order is:
/// signalling, then quiet, of the sign that the op favours; quiet, then signalling, of the other.
std::size_t winner_of(Op op, std::size_t one, std::size_t other) {
  constexpr std::array<int, 4> max_nans = {101, 102, 100, 103};
  constexpr std::array<int, 4> min_nans = {102, 101, 103, 100};
  const bool is_max = op == Op::max || op == Op::max_location;
  const auto place = [&](std::size_t index) {
    if (index >= first_nan) {
      return (is_max ? max_nans : min_nans)[index - first_nan];
    }
    return is_max ? static_cast<int>(index) : -static_cast<int>(index);
  };
  return place(one) > place(other) ? one : other;
}

template <typename Float, typename Source = Float>
void verify_extremes(Element element, std::size_t special_count = 16) {
  const auto specials = special_floats<Source>();
  for (const Op op : {Op::max, Op::min}) {
    Cases cases;
    for (std::size_t pair = 0; pair < special_count * special_count; ++pair) {
      const std::size_t left = pair / special_count;
      const std::size_t right = pair % special_count;
      cases.add<Float>(specials[left], specials[right], specials[winner_of(op, left, right)]);
    }
    verify({op, element}, cases);
    assert_true(is_exact({op, element}));
  }
}

void nans_win_and_zeros_have_an_order(void**) {
  verify_extremes<float>(float32);
  verify_extremes<double>(float64);
  verify_extremes<long double>(long_double);
  verify_extremes<Float128, double>(float128, first_nan + 2);  // Widening quiets a NaN.
}

/// `values` ascend, or are `special_floats`.
template <typename Index, typename Value, std::size_t count>
void verify_locations(Element element, const std::array<Value, count>& values) {
  for (const Op op : {Op::max_location, Op::min_location}) {
    Cases cases;
    for (std::size_t pair = 0; pair < count * count * 3; ++pair) {
      const std::size_t left = pair % count;
      const std::size_t right = pair / count % count;
      const auto right_index = static_cast<Index>(static_cast<int>(pair / count / count) - 1);
      const bool is_tie = values[left] == values[right] || std::min(left, right) >= first_nan;
      const bool left_wins =
          is_tie && right_index != 0 ? right_index > 0 : winner_of(op, left, right) == left;
      cases.add(values[left], values[right], values[left_wins ? left : right]);
      cases.add(Index{0}, right_index, left_wins ? Index{0} : right_index);
    }
    verify({op, element}, cases);
    std::swap(cases.left, cases.right);
    verify({op, element}, cases);
  }
}

template <typename T>
std::array<T, 5> ascending() {
  return {std::numeric_limits<T>::min(), -1, 0, 1, std::numeric_limits<T>::max()};
}

void the_lowest_index_wins_a_tie_in_either_order(void**) {
  verify_locations<int>(pair_int16_int32, ascending<std::int16_t>());
  verify_locations<int>(pair_int32_int32, ascending<std::int32_t>());
  verify_locations<int>(pair_int64_int32, ascending<std::int64_t>());
  verify_locations<int>(pair_float32_int32, special_floats<float>());
  verify_locations<int>(pair_float64_int32, special_floats<double>());
  verify_locations<int>(pair_long_double_int32, special_floats<long double>());
  verify_locations<float>(pair_float32_float32, special_floats<float>());
  verify_locations<double>(pair_float64_float64, special_floats<double>());
}

/// A 16-bit format, as the list of its magnitudes. Infinity stands where the next one would.
class Halves {
 public:
  explicit Halves(int fraction_bits) : one_(1 << fraction_bits), infinity_(0x8000 - one_) {
    const int bias = infinity_ / one_ / 2;
    for (int bits = 0; bits <= infinity_; ++bits) {
      magnitudes_.push_back(std::ldexp(bits % one_ + (bits >= one_ ? one_ : 0),
                                       std::max(bits / one_, 1) - bias - fraction_bits));
    }
  }

  [[nodiscard]] std::vector<int> specials() const {
    return {0, 1, 3, one_ - 1, one_, infinity_ / 2 - one_, infinity_ - 1, infinity_, infinity_ + 1};
  }

  [[nodiscard]] int result(Op op, int left, int right) const {
    const double one = value_of(left);
    const double other = value_of(right);
    if (op == Op::sum || op == Op::product) {
      return nearest(op == Op::sum ? one + other : one * other);
    }
    if (std::isnan(one) || std::isnan(other)) {
      return std::isnan(one) ? left : right;
    }
    const bool is_left_less = one < other || (one == other && std::signbit(one));
    return is_left_less == (op == Op::min) ? left : right;
  }

  [[nodiscard]] double value_of(int bits) const {
    const int magnitude = bits & 0x7fff;
    const double beyond = magnitude == infinity_ ? INFINITY : NAN;
    return (bits == magnitude ? 1 : -1) *
           (magnitude < infinity_ ? magnitudes_[static_cast<std::size_t>(magnitude)] : beyond);
  }

 private:
  [[nodiscard]] int nearest(double value) const {
    if (std::isnan(value)) {
      return infinity_ + one_ / 2;
    }
    const double size = std::min(std::abs(value), magnitudes_.back());
    const auto above = std::ranges::lower_bound(magnitudes_, size);
    auto bits = static_cast<int>(above - magnitudes_.begin());
    if (*above != size) {
      const double middle = (*above + above[-1]) / 2;
      bits -= size < middle || (size == middle && bits % 2 == 1) ? 1 : 0;
    }
    return bits + (std::signbit(value) ? 0x8000 : 0);
  }

  int one_;
  int infinity_;
  std::vector<double> magnitudes_;
};

void halves_round_to_the_nearest(void**) {
  for (const Element element : {float16, bfloat16}) {
    const Halves halves{element == float16 ? 10 : 7};
    assert_true(halves.value_of(element == float16 ? 0x3e00 : 0x3fc0) == 1.5);
    std::vector<int> values = halves.specials();
    std::mt19937 random;
    while (values.size() < 32) {
      values.push_back(static_cast<int>(random() % 0x7800));
      values.push_back(values.back() + static_cast<int>(random() % 0x400));
    }
    for (const Op op : {Op::sum, Op::product, Op::max, Op::min}) {
      Cases cases;
      for (const int left : values) {
        for (const int right : values) {
          const int one = left | static_cast<int>(random() & 0x8000);
          const int other = right | static_cast<int>(random() & 0x8000);
          if (!std::isnan(halves.value_of(one)) || !std::isnan(halves.value_of(other))) {
            cases.add(static_cast<std::uint16_t>(one), static_cast<std::uint16_t>(other),
                      static_cast<std::uint16_t>(halves.result(op, one, other)));
          }
        }
      }
      verify({op, element}, cases);
    }
  }
}

void undefined_operations_have_no_kernel(void**) {
  int defined = 0;
  for (int op = 0; op <= static_cast<int>(Op::min_location); ++op) {
    for (int element = 0; element <= static_cast<int>(pair_float64_float64); ++element) {
      defined += find_kernel({static_cast<Op>(op), static_cast<Element>(element)}) != nullptr;
    }
  }
  // Just those that the other tests cover: integers, reals, complex numbers and pairs.
  assert_int_equal(defined, 8 * 10 + 6 * 4 + 4 * 2 + 8 * 2);
}

}  // namespace
}  // namespace tutti::test

int main() {
  using namespace tutti::test;
  const CMUnitTest tests[] = {
      cmocka_unit_test(integers_wrap_and_compare_by_their_own_sign),
      cmocka_unit_test(floats_round_as_scalar_code_does),
      cmocka_unit_test(halves_round_to_the_nearest),
      cmocka_unit_test(nans_win_and_zeros_have_an_order),
      cmocka_unit_test(the_lowest_index_wins_a_tie_in_either_order),
      cmocka_unit_test(undefined_operations_have_no_kernel),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
