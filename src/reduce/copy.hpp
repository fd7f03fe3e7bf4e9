// Copies between the program's buffers and shared memory, which must not overlap.
#pragma once

#include <cstddef>
#include <cstring>

#include "reduce/instruction_set.hpp"

namespace tutti {

using CopyKernel = void (*)(void* to, const void* from, std::size_t bytes);

/// Both need at least this many bytes.
inline constexpr std::size_t long_copy_bytes = 1024;

/// Vector loads and stores, for an instruction set that this CPU has.
CopyKernel find_copy_kernel(InstructionSet set);
/// The same with stores that bypass the caches.
CopyKernel find_streaming_kernel(InstructionSet set);

void copy_long(void* to, const void* from, std::size_t bytes);
/// For data that would leave the caches before anyone reads it. It saves fetching the old lines.
void stream_bytes(void* to, const void* from, std::size_t bytes);

/// Copies from `width` to twice as many bytes, as two moves that may overlap.
template <std::size_t width>
void copy_ends(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, width);
  std::memcpy(static_cast<std::byte*>(to) + bytes - width,
              static_cast<const std::byte*>(from) + bytes - width, width);
}

/// memcpy, without the call for the few bytes of a short message.
[[gnu::always_inline]] inline void copy_bytes(void* to, const void* from, std::size_t bytes) {
  if (bytes >= 8 && bytes <= 16) {
    copy_ends<8>(to, from, bytes);
  } else if (bytes > 16 && bytes <= 32) {
    copy_ends<16>(to, from, bytes);
  } else if (bytes >= 4 && bytes < 8) {
    copy_ends<4>(to, from, bytes);
  } else if (bytes >= long_copy_bytes) {
    copy_long(to, from, bytes);
  } else if (bytes != 0) {
    std::memcpy(to, from, bytes);
  }
}

}  // namespace tutti
