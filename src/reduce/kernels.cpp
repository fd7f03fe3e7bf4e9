#include "reduce/kernels.hpp"

#include "reduce/half_kernels.hpp"
#include "reduce/scalar_ops.hpp"
#include "reduce/vector_kernels.hpp"

namespace tutti {
namespace {

using scalar::Float128;
using scalar::key_of;

/// As MPI says, the lowest index wins among equal values, and -0 equals +0. All NaNs count as equal
/// too. Keys settle the ties that remain, so that the order of operands never shows.
template <bool is_max, typename Value, typename Index>
bool wins(Value value, Index index, Value other_value, Index other_index) {
  const auto key = key_of<is_max>(value);
  const auto other_key = key_of<is_max>(other_value);
  bool is_tie = key == other_key;
  if constexpr (!std::is_integral_v<Value>) {
    // By bits: a rank that flushes denormals to zero must not see more ties than the others.
    const bool are_zeros = (scalar::bits_of(value) | scalar::bits_of(other_value)) << 1 == 0;
    is_tie = is_tie || are_zeros || (__builtin_isnan(value) && __builtin_isnan(other_value));
  }
  if (is_tie && key_of<false>(index) != key_of<false>(other_index)) {
    return key_of<false>(index) > key_of<false>(other_index);
  }
  return key > other_key;
}

template <bool is_max, typename Value, typename Index>
void locate(void* out, const void* left, const void* right, std::size_t element_count) {
  constexpr std::size_t pair_bytes = sizeof(Value) + sizeof(Index);
  for (std::size_t at = 0; at < element_count * pair_bytes; at += pair_bytes) {
    const std::byte* one = static_cast<const std::byte*>(left) + at;
    const std::byte* other = static_cast<const std::byte*>(right) + at;
    const std::byte* winner =
        wins<is_max>(scalar::load<Value>(one), scalar::load<Index>(one + sizeof(Value)),
                     scalar::load<Value>(other), scalar::load<Index>(other + sizeof(Value)))
            ? one
            : other;
    std::byte* result = static_cast<std::byte*>(out) + at;
    scalar::store(result, scalar::load<Value>(winner));
    scalar::store(result + sizeof(Value), scalar::load<Index>(winner + sizeof(Value)));
  }
}

template <typename Value, typename Index = std::int32_t>
Kernel pair_kernel(Op op) {
  if (op == Op::max_location) {
    return locate<true, Value, Index>;
  }
  return op == Op::min_location ? locate<false, Value, Index> : nullptr;
}

template <typename Number>
Kernel arithmetic_kernel(Op op) {
  if (op == Op::sum) {
    return scalar::combine<Number, scalar::Sum>;
  }
  return op == Op::product ? scalar::combine<Number, scalar::Product> : nullptr;
}

template <typename Float>
Kernel real_kernel(Op op) {
  if (op == Op::max) {
    return scalar::combine<Float, scalar::Extreme<true>>;
  }
  return op == Op::min ? scalar::combine<Float, scalar::Extreme<false>>
                       : arithmetic_kernel<Float>(op);
}

Kernel find_scalar_kernel(Operation operation) {
  const Op op = operation.op;
  switch (operation.element) {
    case Element::long_double:
      return real_kernel<long double>(op);
    case Element::float128:
      return real_kernel<Float128>(op);
    case Element::complex_float32:
      return arithmetic_kernel<std::complex<float>>(op);
    case Element::complex_float64:
      return arithmetic_kernel<std::complex<double>>(op);
    case Element::complex_long_double:
      return arithmetic_kernel<std::complex<long double>>(op);
    case Element::complex_float128:
      return arithmetic_kernel<std::complex<Float128>>(op);
    case Element::pair_int16_int32:
      return pair_kernel<std::int16_t>(op);
    case Element::pair_int32_int32:
      return pair_kernel<std::int32_t>(op);
    case Element::pair_int64_int32:
      return pair_kernel<std::int64_t>(op);
    case Element::pair_float32_int32:
      return pair_kernel<float>(op);
    case Element::pair_float64_int32:
      return pair_kernel<double>(op);
    case Element::pair_long_double_int32:
      return pair_kernel<long double>(op);
    case Element::pair_float32_float32:
      return pair_kernel<float, float>(op);
    case Element::pair_float64_float64:
      return pair_kernel<double, double>(op);
    default:
      return nullptr;
  }
}

}  // namespace

Kernel find_kernel(Operation operation) { return find_kernel(operation, best_instruction_set()); }

Kernel find_kernel(Operation operation, InstructionSet set) {
  if (const Kernel kernel = find_half_kernel(operation, set)) {
    return kernel;
  }
  const Kernel kernel = find_vector_kernel(operation, set);
  return kernel != nullptr ? kernel : find_scalar_kernel(operation);
}

std::size_t size_of(Element element) {
  using enum Element;
  switch (element) {
    case int8:
    case uint8:
      return 1;
    case int16:
    case uint16:
    case float16:
    case bfloat16:
      return 2;
    case int32:
    case uint32:
    case float32:
      return 4;
    case pair_int16_int32:
      return 6;
    case int64:
    case uint64:
    case float64:
    case complex_float32:
    case pair_int32_int32:
    case pair_float32_int32:
    case pair_float32_float32:
      return 8;
    case pair_int64_int32:
    case pair_float64_int32:
      return 12;
    case long_double:
    case float128:
    case complex_float64:
    case pair_float64_float64:
      return 16;
    case pair_long_double_int32:
      return 20;
    case complex_long_double:
    case complex_float128:
      return 32;
  }
  return 0;
}

bool is_exact(Operation operation) {
  const bool is_arithmetic = operation.op == Op::sum || operation.op == Op::product;
  return !is_arithmetic || is_integer(operation.element);
}

}  // namespace tutti
