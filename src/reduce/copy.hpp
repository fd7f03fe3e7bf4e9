// Copies between the program's buffers and shared memory, which must not overlap.
#pragma once

#include <cstddef>
#include <cstring>

#include "reduce/instruction_set.hpp"

namespace tutti {

struct Move {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::size_t bytes = 0;
};

/// Copies that run line by line in one loop, so that the wait for a peer's lines hides the others.
/// Any may be empty.
struct Braid {
  Move arrival;
  Move local;
  /// It may overwrite `arrival.from`, from its start, if that is the start of a cache line.
  Move refill;
  /// The first two bypass the caches, which saves fetching the lines that they overwrite.
  bool streams = false;
};

/// Below this, a plain copy is as fast.
inline constexpr std::size_t long_copy_bytes = 1024;

void copy_braided(const Braid& braid);
/// The same with an instruction set that this CPU has.
void copy_braided(const Braid& braid, InstructionSet set);

void copy_long(void* to, const void* from, std::size_t bytes);

/// With `streams`, its stores bypass the caches.
inline void copy_long(std::byte* to, const std::byte* from, std::size_t bytes, bool streams) {
  streams ? copy_braided({.arrival = {to, from, bytes}, .streams = true})
          : copy_long(to, from, bytes);
}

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

/// To the program's buffer. With `streams`, a long copy bypasses the caches.
inline void copy_out(std::byte* to, const std::byte* from, std::size_t bytes, bool streams) {
  bytes >= long_copy_bytes ? copy_long(to, from, bytes, streams) : copy_bytes(to, from, bytes);
}

}  // namespace tutti
