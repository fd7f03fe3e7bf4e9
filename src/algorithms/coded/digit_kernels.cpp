#include "algorithms/coded/digit_kernels.hpp"

#include "algorithms/coded/keys.hpp"
#include "common/numbers.hpp"
#include "reduce/highway_targets.hpp"
#include "reduce/kernels.hpp"
#include "reduce/scalar_ops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "algorithms/coded/digit_kernels.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tutti::coded::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::size_t;
using std::uint8_t;

/// Keys are turned into planes a block at a time: as many rows of this length as a key has digits.
constexpr size_t row_bytes = 64;

/// Within each lane, swaps byte j of row i with byte i of row j.
template <size_t distance, typename Tag, size_t digits>
HWY_INLINE void transpose(Tag tag, hn::Vec<Tag> (&rows)[digits]) {
  using Word = hn::TFromD<Tag>;
  const auto low_halves = hn::Set(tag, ~Word{0} / ((Word{1} << 8 * distance) + 1));
#pragma GCC unroll 8
  for (size_t row = 0; row < digits; ++row) {
    if ((row & distance) == 0) {
      auto& other = rows[row | distance];
      const auto change =
          hn::And(hn::Xor(hn::ShiftRight<8 * distance>(rows[row]), other), low_halves);
      other = hn::Xor(other, change);
      rows[row] = hn::Xor(rows[row], hn::ShiftLeft<8 * distance>(change));
    }
  }
  if constexpr (distance > 1) {
    transpose<distance / 2>(tag, rows);
  }
}

template <typename Tag, typename Word>
HWY_INLINE auto flip_if_negative(Tag tag, hn::Vec<Tag> words, Word flips) {
  const auto signs = hn::BroadcastSignBit(hn::BitCast(hn::RebindToSigned<Tag>{}, words));
  return hn::Xor(words, hn::And(hn::BitCast(tag, signs), hn::Set(tag, flips)));
}

template <typename Word>
void split_words(const std::byte* values, std::byte* planes, size_t count, KeyMap<Word> map) {
  constexpr size_t digits = sizeof(Word);
  constexpr hn::CappedTag<Word, row_bytes / digits> tag;
  const size_t blocked = count - count % row_bytes;
  for (size_t at = 0; at < blocked; at += hn::Lanes(tag) * digits) {
    const std::byte* column = values + (at - at % row_bytes) * digits + at % row_bytes;
    hn::Vec<decltype(tag)> rows[digits];
#pragma GCC unroll 8
    for (size_t row = 0; row < digits; ++row) {
      const auto words = hn::LoadU(tag, reinterpret_cast<const Word*>(column + row * row_bytes));
      rows[row] = hn::Add(
          flip_if_negative(tag, hn::Xor(words, hn::Set(tag, map.flips)), map.negative_flips),
          hn::Set(tag, map.offset));
    }
    transpose<digits / 2>(tag, rows);
#pragma GCC unroll 8
    for (size_t digit = 0; digit < digits; ++digit) {
      hn::StoreU(rows[digits - 1 - digit], tag,
                 reinterpret_cast<Word*>(planes + digit * count + at));
    }
  }
  for (size_t at = blocked; at < count; ++at) {
    const Word key = map.key_of(scalar::load<Word>(values + at * digits));
    for (size_t digit = 0; digit < digits; ++digit) {
      planes[digit * count + at] = static_cast<std::byte>(key >> 8 * (digits - 1 - digit));
    }
  }
}

template <typename Word>
void join_words(const std::byte* planes, std::byte* values, size_t count, KeyMap<Word> map) {
  constexpr size_t digits = sizeof(Word);
  constexpr hn::CappedTag<Word, row_bytes / digits> tag;
  const size_t blocked = count - count % row_bytes;
  for (size_t at = 0; at < blocked; at += hn::Lanes(tag) * digits) {
    hn::Vec<decltype(tag)> rows[digits];
#pragma GCC unroll 8
    for (size_t digit = 0; digit < digits; ++digit) {
      rows[digits - 1 - digit] =
          hn::LoadU(tag, reinterpret_cast<const Word*>(planes + digit * count + at));
    }
    transpose<digits / 2>(tag, rows);
    std::byte* column = values + (at - at % row_bytes) * digits + at % row_bytes;
#pragma GCC unroll 8
    for (size_t row = 0; row < digits; ++row) {
      const auto words =
          flip_if_negative(tag, hn::Sub(rows[row], hn::Set(tag, map.offset)), map.negative_flips);
      hn::StoreU(hn::Xor(words, hn::Set(tag, map.flips)), tag,
                 reinterpret_cast<Word*>(column + row * row_bytes));
    }
  }
  for (size_t at = blocked; at < count; ++at) {
    Word key = 0;
    for (size_t digit = 0; digit < digits; ++digit) {
      key = key << 8 | static_cast<Word>(planes[digit * count + at]);
    }
    scalar::store(values + at * digits, map.value_of(key));
  }
}

/// A message, or a rank's notes.
template <typename Byte>
struct Digits {
  Byte* digits = nullptr;
  Byte* flags = nullptr;
};

size_t bitmap_bytes(size_t count) { return divide_rounding_up<size_t>(count, 8); }

Digits<const uint8_t> open_for_reading(const std::byte* cell, size_t count) {
  if (cell == nullptr) {
    return {};
  }
  const auto* digits = reinterpret_cast<const uint8_t*>(cell + sizeof(CodedLength));
  return {digits, scalar::load<CodedLength>(cell) > count ? digits + count : nullptr};
}

Digits<uint8_t> open_for_writing(std::byte* cell, size_t count, bool has_flags) {
  if (cell == nullptr) {
    return {};
  }
  scalar::store(cell, static_cast<CodedLength>(count + (has_flags ? bitmap_bytes(count) : 0)));
  auto* digits = reinterpret_cast<uint8_t*>(cell + sizeof(CodedLength));
  return {digits, has_flags ? digits + count : nullptr};
}

template <typename Tag>
HWY_INLINE auto load_flags(Tag tag, const uint8_t* flags, size_t at) {
  if constexpr (hn::MaxLanes(Tag{}) == 1) {
    return hn::FirstN(tag, flags[at / 8] >> at % 8 & 1U);
  } else {
    return hn::LoadMaskBits(tag, flags + at / 8);
  }
}

template <typename Tag>
HWY_INLINE void store_flags(Tag tag, hn::Mask<Tag> mask, uint8_t* flags, size_t at) {
  if constexpr (hn::MaxLanes(Tag{}) == 1) {
    const unsigned bit = 1U << at % 8;
    flags[at / 8] =
        static_cast<uint8_t>(hn::AllTrue(tag, mask) ? flags[at / 8] | bit : flags[at / 8] & ~bit);
  } else {
    hn::StoreMaskBits(tag, mask, flags + at / 8);
  }
}

/// Visits whole vectors, then single elements. Byte stores could alias anything that `visit`
/// refers to, so it must capture by value.
template <typename Visit>
HWY_INLINE void for_each_digit(size_t count, Visit visit) {
  constexpr hn::ScalableTag<uint8_t> tag;
  size_t at = 0;
  for (; at + hn::Lanes(tag) <= count; at += hn::Lanes(tag)) {
    visit(tag, at);
  }
  for (; at < count; ++at) {
    visit(hn::CappedTag<uint8_t, 1>{}, at);
  }
}

uint8_t* plane(const TransformCall& call, int digit) {
  return reinterpret_cast<uint8_t*>(call.writes[0]) +
         static_cast<size_t>(digit) * call.element_count;
}

void split(const TransformCall& call) {
  const size_t count = call.element_count;
  if (size_of(call.operation.element) == 8) {
    split_words(call.reads[0], call.writes[0], count, key_map<std::uint64_t>(call.operation));
  } else {
    split_words(call.reads[0], call.writes[0], count, key_map<std::uint32_t>(call.operation));
  }
  std::memset(open_for_writing(call.writes[1], count, true).flags, 0xff, bitmap_bytes(count));
}

void join(const TransformCall& call) {
  const size_t count = call.element_count;
  if (size_of(call.operation.element) == 8) {
    join_words(call.reads[0], call.writes[0], count, key_map<std::uint64_t>(call.operation));
  } else {
    join_words(call.reads[0], call.writes[0], count, key_map<std::uint32_t>(call.operation));
  }
}

void offer(const TransformCall& call) {
  const size_t count = call.element_count;
  const auto in = open_for_reading(call.reads[0], count);
  const auto notes = open_for_writing(call.writes[1], count, true);
  const auto out = open_for_writing(call.writes[2], count, false);
  const uint8_t* own = plane(call, 0);
  for_each_digit(count, [=](auto tag, size_t at) HWY_ATTR {
    const auto offered = in.digits != nullptr ? hn::LoadU(tag, in.digits + at) : hn::Zero(tag);
    hn::StoreU(offered, tag, notes.digits + at);
    hn::StoreU(hn::Max(offered, hn::LoadU(tag, own + at)), tag, out.digits + at);
  });
}

template <bool sends_flags>
void relay(const TransformCall& call) {
  const size_t count = call.element_count;
  const auto in = open_for_reading(call.reads[0], count);
  const auto notes = open_for_writing(call.writes[1], count, true);
  const auto out = open_for_writing(call.writes[2], count, sends_flags);
  uint8_t* own = plane(call, call.argument - 1);
  // The last lap has no digit to offer; any will do as padding.
  const bool is_last = static_cast<size_t>(call.argument) == size_of(call.operation.element);
  const uint8_t* next = is_last ? own : own + count;
  if (sends_flags) {
    out.flags[bitmap_bytes(count) - 1] = 0;  // Its spare bits go on the wire too.
  }
  for_each_digit(count, [=](auto tag, size_t at) HWY_ATTR {
    const auto arrived = hn::LoadU(tag, in.digits + at);
    // The decider sends the result's digits only, so its flags are implied.
    const auto is_result =
        in.flags != nullptr ? load_flags(tag, in.flags, at) : hn::FirstN(tag, hn::Lanes(tag));
    const auto result = hn::IfThenElse(is_result, arrived, hn::LoadU(tag, notes.digits + at));
    const auto matches =
        hn::And(load_flags(tag, notes.flags, at), hn::Eq(result, hn::LoadU(tag, own + at)));
    hn::StoreU(result, tag, own + at);
    hn::StoreU(arrived, tag, notes.digits + at);
    store_flags(tag, matches, notes.flags, at);
    const auto candidate = hn::Max(hn::IfThenZeroElse(is_result, arrived),
                                   hn::IfThenElseZero(matches, hn::LoadU(tag, next + at)));
    if constexpr (sends_flags) {
      const auto has_none = hn::AndNot(matches, is_result);
      hn::StoreU(hn::IfThenElse(has_none, result, candidate), tag, out.digits + at);
      store_flags(tag, has_none, out.flags, at);
    } else if (out.digits != nullptr) {
      hn::StoreU(candidate, tag, out.digits + at);
    }
  });
}

void decide(const TransformCall& call) {
  const size_t count = call.element_count;
  const auto in = open_for_reading(call.reads[0], count);
  const auto notes = open_for_writing(call.writes[1], count, true);
  const auto out = open_for_writing(call.writes[2], count, false);
  uint8_t* own = plane(call, call.argument);
  for_each_digit(count, [=](auto tag, size_t at) HWY_ATTR {
    const auto matched = load_flags(tag, notes.flags, at);
    const auto digit = hn::LoadU(tag, own + at);
    const auto result = hn::Max(hn::LoadU(tag, in.digits + at), hn::IfThenElseZero(matched, digit));
    store_flags(tag, hn::And(matched, hn::Eq(digit, result)), notes.flags, at);
    hn::StoreU(result, tag, own + at);
    hn::StoreU(result, tag, out.digits + at);
  });
}

constexpr DigitKernels kernels{split, join, offer, relay<true>, relay<false>, decide};

}  // namespace
}  // namespace tutti::coded::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tutti::coded {

const DigitKernels& digit_kernels(InstructionSet set) { return *TUTTI_VERSION_FOR(set, kernels); }

}  // namespace tutti::coded
#endif
