#include "reduce/copy.hpp"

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
void copy_lines(void* to_bytes, const void* from_bytes, std::size_t bytes) {
  constexpr hn::CappedTag<std::uint8_t, cache_line_bytes> tag;
  constexpr std::size_t lanes = hn::MaxLanes(tag);
  constexpr std::size_t stride = 2 * cache_line_bytes;
  auto* to = static_cast<std::uint8_t*>(to_bytes);
  const auto* from = static_cast<const std::uint8_t*>(from_bytes);
  // The ends overlap the whole lines between them.
  std::size_t at = -reinterpret_cast<std::uintptr_t>(to) % cache_line_bytes;
  if (at != 0) {
    std::memcpy(to, from, cache_line_bytes);
  }
  for (; at + stride <= bytes; at += stride) {
#pragma GCC unroll 8
    for (std::size_t part = at; part != at + stride; part += lanes) {
      if constexpr (streams) {
        hn::Stream(hn::LoadU(tag, from + part), tag, to + part);
      } else {
        hn::Store(hn::LoadU(tag, from + part), tag, to + part);
      }
    }
  }
  if constexpr (streams) {
    hwy::FlushStream();
  }
  if (at != bytes) {
    std::memcpy(to + bytes - stride, from + bytes - stride, stride);
  }
}

void copy_cached(void* to, const void* from, std::size_t bytes) {
  copy_lines<false>(to, from, bytes);
}

void copy_streaming(void* to, const void* from, std::size_t bytes) {
  copy_lines<true>(to, from, bytes);
}

}  // namespace
}  // namespace tutti::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tutti {
namespace {

/// From 2 KiB on, the C library copies with `rep movsb`. On AMD's processors that runs at a fifth
/// of its speed when the two addresses differ by a few bytes within a page, as malloc's do from
/// ours.
CopyKernel best_copy_kernel() {
#ifdef __x86_64__
  const InstructionSet set = best_instruction_set();
  if (__builtin_cpu_is("amd") && set != InstructionSet::baseline) {
    return find_copy_kernel(set);
  }
#endif
  return [](void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); };
}

}  // namespace

CopyKernel find_copy_kernel(InstructionSet set) { return TUTTI_VERSION_FOR(set, copy_cached); }

CopyKernel find_streaming_kernel(InstructionSet set) {
  return TUTTI_VERSION_FOR(set, copy_streaming);
}

void copy_long(void* to, const void* from, std::size_t bytes) {
  static const CopyKernel kernel = best_copy_kernel();
  kernel(to, from, bytes);
}

void stream_bytes(void* to, const void* from, std::size_t bytes) {
  static const CopyKernel kernel = find_streaming_kernel(best_instruction_set());
  (bytes >= long_copy_bytes ? kernel : copy_bytes)(to, from, bytes);
}

}  // namespace tutti
#endif
