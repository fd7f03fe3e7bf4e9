// A rank's shared memory. It holds nothing of any one communicator but the slots.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "common/limits.hpp"
#include "common/numbers.hpp"
#include "transport/transport.hpp"

namespace tutti {

/// Processors fetch cache lines in pairs, so words with different writers stay this far apart.
inline constexpr std::size_t line_pair_bytes = 2 * cache_line_bytes;

inline void prefetch_for_writing(const void* address) {
#ifdef __x86_64__
  // For the baseline instruction set, the built-in would only fetch a copy to read.
  asm volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

struct alignas(line_pair_bytes) SharedCounter {
  std::atomic<std::uint64_t> value;
};

/// One message in a mailbox: its header, and its bytes or where they lie.
struct alignas(cache_line_bytes) Descriptor {
  static constexpr std::size_t inline_bytes = 32;
  using Data = std::array<std::byte, inline_bytes>;

  std::atomic<std::uint64_t> mark;  ///< Written last: see mailbox.hpp.
  Header header;
  Data data;
};

/// A descriptor that two local ranks write in turn: see mailbox.hpp.
struct alignas(line_pair_bytes) Baton {
  Descriptor descriptor;
};

/// What one rank shows all others in a short call. Data that fits shares the stamp's cache line.
struct alignas(line_pair_bytes) Flag {
  static constexpr std::size_t inline_bytes = cache_line_bytes - sizeof(std::uint64_t);

  std::atomic<std::uint64_t> stamp;
  std::array<std::byte, inline_bytes> data;
  std::array<std::byte, short_message_bytes> payload;
};

/// A rank's flags for one busy team. No two calls have the same stamp, so it needs no clearing.
struct Slot {
  std::array<Flag, 2> flags;
  SharedCounter departures;
};

struct alignas(line_pair_bytes) Crate {
  static constexpr std::size_t capacity = 64 << 10;

  std::array<std::byte, capacity> bytes;
};

/// The words of the rank's call log, which local ranks read when they have waited long.
using LogWords = std::array<std::atomic<std::uint64_t>, 5376>;

struct Arena {
  static constexpr std::size_t slot_count = 48;
  static constexpr std::size_t crate_count = 8;
  static constexpr std::size_t most_local_ranks = 1024;
  static constexpr std::size_t page_bytes = 4096;

  /// The bytes of this rank's messages, until they are read.
  alignas(page_bytes) std::array<std::byte, 1664 << 10> pool;
  std::array<Crate, crate_count> crates;
  SharedCounter returned_crates;  ///< One bit each.
  /// The incoming half of each local rank's mailbox, and how many of its messages have been taken.
  std::array<Descriptor, 16 << 10> descriptors;
  std::array<SharedCounter, most_local_ranks> taken;
  std::array<Baton, most_local_ranks> batons;  ///< Those that this rank writes first.
  std::array<Slot, slot_count> slots;
  LogWords log;
  std::uint64_t identity;
};

static_assert(sizeof(Descriptor) == cache_line_bytes);
static_assert(sizeof(Arena) <= 4 << 20);
static_assert(4 * shared_region_bytes <= sizeof(Arena::pool));
static_assert(std::atomic<std::uint64_t>::is_always_lock_free);

}  // namespace tutti
