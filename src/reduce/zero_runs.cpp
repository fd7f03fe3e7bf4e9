#include "reduce/zero_runs.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "common/numbers.hpp"
#include "reduce/highway_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reduce/zero_runs.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tutti::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t unit_bytes = 32;

/// Copies a unit, and says whether any of its bits is set.
HWY_INLINE bool copy_unit(std::byte* to, const std::byte* from) {
  constexpr hn::CappedTag<std::uint8_t, unit_bytes> tag;
  auto any = hn::Zero(tag);
  for (std::size_t at = 0; at < unit_bytes; at += hn::MaxLanes(tag)) {
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(from + at));
    hn::StoreU(bytes, tag, reinterpret_cast<std::uint8_t*>(to + at));
    any = hn::Or(any, bytes);
  }
  return !hn::AllTrue(tag, hn::Eq(any, hn::Zero(tag)));
}

/// Returns the end of the units that it has kept. It never branches on the data.
std::byte* keep_units(const std::byte* plain, std::size_t units, std::byte* bits, std::byte* kept) {
  for (std::size_t first = 0; first < units; first += 8) {
    unsigned eight = 0;
    for (std::size_t nth = 0; nth < std::min<std::size_t>(8, units - first); ++nth) {
      const unsigned is_kept = copy_unit(kept, plain + (first + nth) * unit_bytes) ? 1 : 0;
      eight |= is_kept << nth;
      kept += is_kept * unit_bytes;
    }
    bits[first / 8] = static_cast<std::byte>(eight);
  }
  return kept;
}

}  // namespace
}  // namespace tutti::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tutti {
namespace {

constexpr std::size_t unit_bytes = HWY_STATIC_DISPATCH(unit_bytes);

std::size_t bytes_of_bits(std::size_t plain_bytes) {
  return divide_rounding_up(plain_bytes / unit_bytes, std::size_t{8});
}

bool is_encoding(std::span<const std::byte> encoding, std::size_t plain_bytes) {
  if (encoding.size() < bytes_of_bits(plain_bytes)) {
    return false;
  }
  const std::span bits = encoding.first(bytes_of_bits(plain_bytes));
  std::size_t kept_units = 0;
  for (const std::byte eight : bits) {
    kept_units += static_cast<std::size_t>(std::popcount(std::to_integer<unsigned>(eight)));
  }
  const std::size_t last_bits = plain_bytes / unit_bytes % 8;
  return (last_bits == 0 || (bits.back() >> last_bits) == std::byte{}) &&
         encoding.size() == bits.size() + kept_units * unit_bytes + plain_bytes % unit_bytes;
}

}  // namespace

bool seems_to_have_zeros(std::span<const std::byte> plain) {
  constexpr int samples = 32;
  constexpr std::array<std::byte, unit_bytes> zeros{};
  const std::size_t units = plain.size() / unit_bytes;
  int zero_units = 0;
  // Steps of the golden ratio spread evenly, and keep time with no pattern in the data.
  std::uint32_t fraction = 0;
  for (int sample = 0; sample < samples && units != 0; ++sample) {
    fraction += 0x9e3779b9;
    const std::byte* unit = plain.data() + (units * fraction >> 32) * unit_bytes;
    zero_units += std::memcmp(unit, zeros.data(), unit_bytes) == 0 ? 1 : 0;
  }
  return zero_units >= samples / 8;
}

std::size_t room_for_encoding(std::size_t plain_bytes) {
  return bytes_of_bits(plain_bytes) + plain_bytes;
}

std::size_t encode_zero_runs(std::span<const std::byte> plain, std::byte* encoding,
                             InstructionSet set) {
  std::byte* end = TUTTI_VERSION_FOR(set, keep_units)(
      plain.data(), plain.size() / unit_bytes, encoding, encoding + bytes_of_bits(plain.size()));
  end = std::ranges::copy(plain.last(plain.size() % unit_bytes), end).out;
  return static_cast<std::size_t>(end - encoding);
}

bool decode_zero_runs(std::span<const std::byte> encoding, std::size_t plain_bytes,
                      std::span<std::byte> room) {
  if (!is_encoding(encoding, plain_bytes)) {
    return false;
  }
  room = room.first(std::min(room.size(), plain_bytes));
  const std::size_t units = plain_bytes / unit_bytes;
  const auto is_kept = [&](std::size_t unit) {
    return unit >= units || (encoding[unit / 8] >> unit % 8 & std::byte{1}) != std::byte{};
  };
  const std::byte* next = encoding.data() + bytes_of_bits(plain_bytes);
  // Run by run, so that the C library's vector loops do the work.
  for (std::size_t unit = 0; !room.empty();) {
    const std::size_t first = unit;
    while (++unit * unit_bytes < plain_bytes && is_kept(unit) == is_kept(first)) {
    }
    const std::size_t bytes = std::min(room.size(), (unit - first) * unit_bytes);
    if (is_kept(first)) {
      std::memcpy(room.data(), next, bytes);
      next += bytes;
    } else {
      std::memset(room.data(), 0, bytes);
    }
    room = room.subspan(bytes);
  }
  return true;
}

}  // namespace tutti
#endif
