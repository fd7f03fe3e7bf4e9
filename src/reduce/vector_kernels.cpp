#include "reduce/vector_kernels.hpp"

#include "reduce/highway_targets.hpp"
#include "reduce/scalar_ops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reduce/vector_kernels.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tutti::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename V>
HWY_INLINE V apply(scalar::Sum, V left, V right) {
  return hn::Add(left, right);
}

template <typename V>
HWY_INLINE V apply(scalar::Product, V left, V right) {
  return hn::Mul(left, right);
}

template <typename V>
HWY_INLINE V apply(scalar::BitAnd, V left, V right) {
  return hn::And(left, right);
}

template <typename V>
HWY_INLINE V apply(scalar::BitOr, V left, V right) {
  return hn::Or(left, right);
}

template <typename V>
HWY_INLINE V apply(scalar::BitXor, V left, V right) {
  return hn::Xor(left, right);
}

template <typename Bitwise, typename V>
HWY_INLINE V apply(scalar::Logical<Bitwise>, V left, V right) {
  const hn::DFromV<V> tag;
  const V one = hn::Set(tag, 1);
  return apply(Bitwise{}, hn::IfThenZeroElse(hn::Eq(left, hn::Zero(tag)), one),
               hn::IfThenZeroElse(hn::Eq(right, hn::Zero(tag)), one));
}

/// `scalar::key_of` with its top bit flipped, as signed comparisons are the cheaper ones.
template <bool is_max, typename V>
HWY_INLINE auto signed_key_of(V floats) {
  using Float = hn::TFromV<V>;
  using Bits = hwy::MakeUnsigned<Float>;
  const hn::RebindToSigned<hn::DFromV<V>> signed_tag;
  const hn::RebindToUnsigned<hn::DFromV<V>> tag;
  const auto bits = hn::BitCast(signed_tag, is_max ? floats : hn::Neg(floats));
  const auto flips = hn::ShiftRight<1>(hn::BitCast(tag, hn::BroadcastSignBit(bits)));
  const Bits negative_nans = (Bits{1} << (std::numeric_limits<Float>::digits - 1)) - 1;
  return hn::BitCast(signed_tag,
                     hn::Sub(hn::Xor(hn::BitCast(tag, bits), flips), hn::Set(tag, negative_nans)));
}

template <bool is_max, typename V>
HWY_INLINE V apply(scalar::Extreme<is_max>, V left, V right) {
  if constexpr (std::is_integral_v<hn::TFromV<V>>) {
    return is_max ? hn::Max(left, right) : hn::Min(left, right);
  } else {
    const auto left_wins = hn::Gt(signed_key_of<is_max>(left), signed_key_of<is_max>(right));
    return hn::IfThenElse(hn::RebindMask(hn::DFromV<V>{}, left_wins), left, right);
  }
}

template <typename T, typename Combine>
void combine(void* out_bytes, const void* left_bytes, const void* right_bytes, std::size_t count) {
  constexpr hn::ScalableTag<T> tag;
  constexpr std::size_t lanes = hn::MaxLanes(tag);
  T* out = static_cast<T*>(out_bytes);
  const T* left = static_cast<const T*>(left_bytes);
  const T* right = static_cast<const T*>(right_bytes);
  std::size_t at = 0;
  if (lanes > 1 && count >= lanes) {
    const auto result = [&](std::size_t index) HWY_ATTR {
      return apply(Combine{}, hn::LoadU(tag, left + index), hn::LoadU(tag, right + index));
    };
    // All loads come first: `out` may alias the operands, so the compiler cannot move them.
    for (; at + 4 * lanes <= count; at += 4 * lanes) {
      const auto first = result(at);
      const auto second = result(at + lanes);
      const auto third = result(at + 2 * lanes);
      const auto fourth = result(at + 3 * lanes);
      hn::StoreU(first, tag, out + at);
      hn::StoreU(second, tag, out + at + lanes);
      hn::StoreU(third, tag, out + at + 2 * lanes);
      hn::StoreU(fourth, tag, out + at + 3 * lanes);
    }
    for (; at + lanes <= count; at += lanes) {
      hn::StoreU(result(at), tag, out + at);
    }
  }
  scalar::combine<T, Combine>(out + at, left + at, right + at, count - at);
}

template <typename Float>
void add_complex(void* out, const void* left, const void* right, std::size_t count) {
  combine<Float, scalar::Sum>(out, left, right, 2 * count);
}

template <typename T>
Kernel kernel_for(Op op) {
  // Unsigned arithmetic wraps, and gives the bits that signed arithmetic would.
  using Wrapping = std::conditional_t<std::is_integral_v<T>, hwy::MakeUnsigned<T>, T>;
  switch (op) {
    case Op::sum:
      return combine<Wrapping, scalar::Sum>;
    case Op::product:
      if constexpr (std::is_integral_v<T> && (sizeof(T) == 1 || sizeof(T) == 8)) {
        return scalar::combine<Wrapping, scalar::Product>;  // No such vector instruction.
      } else {
        return combine<Wrapping, scalar::Product>;
      }
    case Op::max:
      return combine<T, scalar::Extreme<true>>;
    case Op::min:
      return combine<T, scalar::Extreme<false>>;
    default:
      break;
  }
  if constexpr (std::is_integral_v<T>) {
    switch (op) {
      case Op::logical_and:
        return combine<Wrapping, scalar::Logical<scalar::BitAnd>>;
      case Op::logical_or:
        return combine<Wrapping, scalar::Logical<scalar::BitOr>>;
      case Op::logical_xor:
        return combine<Wrapping, scalar::Logical<scalar::BitXor>>;
      case Op::bit_and:
        return combine<Wrapping, scalar::BitAnd>;
      case Op::bit_or:
        return combine<Wrapping, scalar::BitOr>;
      case Op::bit_xor:
        return combine<Wrapping, scalar::BitXor>;
      default:
        break;
    }
  }
  return nullptr;
}

Kernel find(Operation operation) {
  const Op op = operation.op;
  switch (operation.element) {
    case Element::int8:
      return kernel_for<std::int8_t>(op);
    case Element::int16:
      return kernel_for<std::int16_t>(op);
    case Element::int32:
      return kernel_for<std::int32_t>(op);
    case Element::int64:
      return kernel_for<std::int64_t>(op);
    case Element::uint8:
      return kernel_for<std::uint8_t>(op);
    case Element::uint16:
      return kernel_for<std::uint16_t>(op);
    case Element::uint32:
      return kernel_for<std::uint32_t>(op);
    case Element::uint64:
      return kernel_for<std::uint64_t>(op);
    case Element::float32:
      return kernel_for<float>(op);
    case Element::float64:
      return kernel_for<double>(op);
    case Element::complex_float32:
      return op == Op::sum ? add_complex<float> : nullptr;
    case Element::complex_float64:
      return op == Op::sum ? add_complex<double> : nullptr;
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace tutti::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tutti {

Kernel find_vector_kernel(Operation operation, InstructionSet set) {
  return TUTTI_VERSION_FOR(set, find)(operation);
}

}  // namespace tutti
#endif
