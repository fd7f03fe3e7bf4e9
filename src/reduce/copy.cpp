#include "reduce/copy.hpp"

#include <algorithm>
#include <cstdint>

#include "common/numbers.hpp"
#include "reduce/highway_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reduce/copy.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // Compiles this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tutti::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <bool streams>
HWY_INLINE void copy_line(std::byte* to, const std::byte* from) {
  constexpr hn::CappedTag<std::uint8_t, cache_line_bytes> tag;
#pragma GCC unroll 4
  for (std::size_t at = 0; at < cache_line_bytes; at += hn::MaxLanes(tag)) {
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(from + at));
    if constexpr (streams) {
      hn::Stream(bytes, tag, reinterpret_cast<std::uint8_t*>(to + at));
    } else {
      hn::Store(bytes, tag, reinterpret_cast<std::uint8_t*>(to + at));
    }
  }
}

HWY_INLINE void advance(Move& move, std::size_t bytes) {
  move = {move.to + bytes, move.from + bytes, move.bytes - bytes};
}

/// Copies up to the start of a line of the destination.
HWY_INLINE void align(Move& move) {
  const std::size_t head =
      std::min(move.bytes, -reinterpret_cast<std::uintptr_t>(move.to) % cache_line_bytes);
  if (head != 0) {
    std::memcpy(move.to, move.from, head);
    advance(move, head);
  }
}

/// Runs the chosen strands together, for as many whole lines as all of them have.
template <bool streams, bool arrives, bool is_local, bool refills>
HWY_INLINE void copy_lines(Braid& braid) {
  const auto [arrival, local, refill, unused] = braid;
  const std::size_t bytes =
      std::min({arrives ? arrival.bytes : SIZE_MAX, is_local ? local.bytes : SIZE_MAX,
                refills ? refill.bytes : SIZE_MAX}) /
      cache_line_bytes * cache_line_bytes;
  for (std::size_t at = 0; at < bytes; at += cache_line_bytes) {
    if constexpr (arrives) {
      copy_line<streams>(arrival.to + at, arrival.from + at);
    }
    if constexpr (refills) {
      copy_line<false>(refill.to + at, refill.from + at);
    }
    if constexpr (is_local) {
      copy_line<streams>(local.to + at, local.from + at);
    }
  }
  advance(braid.arrival, arrives ? bytes : 0);
  advance(braid.local, is_local ? bytes : 0);
  advance(braid.refill, refills ? bytes : 0);
}

HWY_INLINE void finish(const Move& move) {
  if (move.bytes != 0) {
    std::memcpy(move.to, move.from, move.bytes);
  }
}

template <bool streams>
void copy_strands(Braid braid) {
  align(braid.arrival);
  align(braid.local);
  align(braid.refill);
  copy_lines<streams, true, true, true>(braid);
  copy_lines<streams, true, true, false>(braid);
  copy_lines<streams, true, false, true>(braid);
  copy_lines<streams, true, false, false>(braid);
  finish(braid.arrival);
  copy_lines<streams, false, true, false>(braid);
  finish(braid.local);
  copy_lines<streams, false, false, true>(braid);
  finish(braid.refill);
  if constexpr (streams) {
    hwy::FlushStream();
  }
}

void copy_all(const Braid& braid) {
  (braid.streams ? copy_strands<true> : copy_strands<false>)(braid);
}

void copy_one(void* to, const void* from, std::size_t bytes) {
  Braid braid{{static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes}};
  align(braid.arrival);
  copy_lines<false, true, false, false>(braid);
  finish(braid.arrival);
}

}  // namespace
}  // namespace tutti::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tutti {
namespace {

/// From 2 KiB on, the C library copies with `rep movsb`, which need not fetch the lines that it
/// overwrites. AMD's processors are slow to start that. Before Zen 5 it also runs at a fifth of its
/// speed when the two addresses differ by a few bytes within a page, as malloc's do from ours.
std::size_t most_bytes_for_own_loop() {
#ifdef __x86_64__
  if (__builtin_cpu_is("amd") && best_instruction_set() != InstructionSet::baseline) {
    return __builtin_cpu_is("amdfam17h") || __builtin_cpu_is("amdfam19h") ? SIZE_MAX : 4096;
  }
#endif
  return 0;
}

}  // namespace

void copy_long(void* to, const void* from, std::size_t bytes) {
  static const auto own_loop = TUTTI_VERSION_FOR(best_instruction_set(), copy_one);
  static const std::size_t most_bytes = most_bytes_for_own_loop();
  if (bytes <= most_bytes) {
    own_loop(to, from, bytes);
  } else {
    std::memcpy(to, from, bytes);
  }
}

void copy_braided(const Braid& braid, InstructionSet set) {
  TUTTI_VERSION_FOR(set, copy_all)(braid);
}

void copy_braided(const Braid& braid) {
  static const InstructionSet set = best_instruction_set();
  copy_braided(braid, set);
}

}  // namespace tutti
#endif
