// 16-bit floats. A float has over twice their digits, so a sum or product that is taken in floats
// and then rounded is the correctly rounded one. The conversions are our own: Highway's differ
// between instruction sets, and all hosts must get the same bits.
#include "reduce/half_kernels.hpp"

#include "reduce/highway_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reduce/half_kernels.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tutti::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Each lane holds the bits of a 16-bit float, or of a float, in an int32.
template <int fraction_bits>
struct Format {
  static constexpr int shift = 23 - fraction_bits;
  static constexpr std::int32_t fraction_mask = (1 << fraction_bits) - 1;
  static constexpr std::int32_t infinity = 0x7fff - fraction_mask;
  /// What a float's exponent exceeds ours by, in place; 0 for bfloat16.
  static constexpr std::int32_t rebias = (128 - (1 << (14 - fraction_bits))) << 23;
  static constexpr std::int32_t least_normal = rebias + (1 << 23);

  template <typename V>
  static HWY_INLINE auto widen(V half) {
    const hn::DFromV<V> tag;
    const hn::RebindToFloat<decltype(tag)> floats;
    const V magnitude = hn::And(half, hn::Set(tag, 0x7fff));
    V bits = hn::Add(hn::ShiftLeft<shift>(magnitude), hn::Set(tag, rebias));
    if constexpr (rebias != 0) {
      // A subnormal is the excess of a normal number over the least one.
      const auto subnormal = hn::Sub(hn::BitCast(floats, hn::Add(bits, hn::Set(tag, 1 << 23))),
                                     hn::BitCast(floats, hn::Set(tag, least_normal)));
      bits = hn::IfThenElse(hn::Lt(magnitude, hn::Set(tag, infinity)), bits,
                            hn::Add(bits, hn::Set(tag, rebias)));
      bits = hn::IfThenElse(hn::Gt(magnitude, hn::Set(tag, fraction_mask)), bits,
                            hn::BitCast(tag, hn::Abs(subnormal)));
    }
    return hn::BitCast(floats, hn::Or(bits, hn::ShiftLeft<16>(hn::Xor(half, magnitude))));
  }

  /// To the nearest, with ties to even. All NaNs become one.
  template <typename F>
  static HWY_INLINE auto narrow(F value) {
    const hn::DFromV<F> floats;
    const hn::RebindToSigned<decltype(floats)> tag;
    const auto magnitude = hn::BitCast(tag, hn::Abs(value));
    const auto bounded = hn::Min(magnitude, hn::Set(tag, rebias + (infinity << shift)));
    const auto is_odd = hn::And(hn::ShiftRight<shift>(bounded), hn::Set(tag, 1));
    auto half = hn::ShiftRight<shift>(
        hn::Add(hn::Add(bounded, is_odd), hn::Set(tag, (1 << (shift - 1)) - 1 - rebias)));
    if constexpr (rebias != 0) {
      // The last digit of this float is our least subnormal, so adding it does the rounding.
      const auto anchor = hn::Set(tag, least_normal + (shift << 23));
      const auto sum = hn::Add(hn::BitCast(floats, bounded), hn::BitCast(floats, anchor));
      half = hn::IfThenElse(hn::Lt(bounded, hn::Set(tag, least_normal)),
                            hn::Sub(hn::BitCast(tag, sum), anchor), half);
    }
    const auto sign = hn::And(hn::ShiftRight<16>(hn::BitCast(tag, value)), hn::Set(tag, 0x8000));
    return hn::IfThenElse(hn::Gt(magnitude, hn::Set(tag, 0x7f800000)),
                          hn::Set(tag, infinity | 1 << (fraction_bits - 1)), hn::Or(half, sign));
  }

  /// As `scalar::key_of`.
  template <bool is_max, typename V>
  static HWY_INLINE V key_of(V half) {
    const hn::DFromV<V> tag;
    const V bits = is_max ? half : hn::Xor(half, hn::Set(tag, 0x8000));
    const V flips = hn::IfThenElse(hn::Gt(bits, hn::Set(tag, 0x7fff)), hn::Set(tag, 0xffff),
                                   hn::Set(tag, 0x8000));
    return hn::And(hn::Sub(hn::Xor(bits, flips), hn::Set(tag, fraction_mask)),
                   hn::Set(tag, 0xffff));
  }

  template <Op op, typename V>
  static HWY_INLINE V apply(V left, V right) {
    if constexpr (op == Op::sum) {
      return narrow(hn::Add(widen(left), widen(right)));
    } else if constexpr (op == Op::product) {
      return narrow(hn::Mul(widen(left), widen(right)));
    } else {
      return hn::IfThenElse(hn::Gt(key_of<op == Op::max>(left), key_of<op == Op::max>(right)), left,
                            right);
    }
  }

  template <Op op>
  static void combine(void* out, const void* left, const void* right, std::size_t count) {
    std::size_t at = 0;
    const auto run = [&](auto tag) HWY_ATTR {
      const hn::Rebind<std::uint16_t, decltype(tag)> halves;
      for (; at + hn::Lanes(tag) <= count; at += hn::Lanes(tag)) {
        const auto one = hn::LoadU(halves, static_cast<const std::uint16_t*>(left) + at);
        const auto other = hn::LoadU(halves, static_cast<const std::uint16_t*>(right) + at);
        const auto result = apply<op>(hn::PromoteTo(tag, one), hn::PromoteTo(tag, other));
        hn::StoreU(hn::DemoteTo(halves, result), halves, static_cast<std::uint16_t*>(out) + at);
      }
    };
    run(hn::ScalableTag<std::int32_t>{});
    run(hn::CappedTag<std::int32_t, 1>{});
  }

  static Kernel kernel_for(Op op) {
    switch (op) {
      case Op::sum:
        return combine<Op::sum>;
      case Op::product:
        return combine<Op::product>;
      case Op::max:
        return combine<Op::max>;
      case Op::min:
        return combine<Op::min>;
      default:
        return nullptr;
    }
  }
};

Kernel find_half(Operation operation) {
  if (operation.element == Element::float16) {
    return Format<10>::kernel_for(operation.op);
  }
  return operation.element == Element::bfloat16 ? Format<7>::kernel_for(operation.op) : nullptr;
}

}  // namespace
}  // namespace tutti::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tutti {

Kernel find_half_kernel(Operation operation, InstructionSet set) {
  return TUTTI_VERSION_FOR(set, find_half)(operation);
}

}  // namespace tutti
#endif
