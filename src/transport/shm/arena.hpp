// A rank's shared memory. Peers read it and add to its counters; they write data only into a crate
// or a baton that they hold.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "common/limits.hpp"
#include "common/numbers.hpp"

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

/// One call of the short-message exchange: data that fits travels in the flag's own cache line.
struct alignas(line_pair_bytes) ShortFlag {
  static constexpr std::size_t inline_bytes = cache_line_bytes - sizeof(std::uint64_t);
  static constexpr std::size_t annex_bytes = 3 * cache_line_bytes;

  std::atomic<std::uint64_t> call;
  std::array<std::byte, inline_bytes> data;
  std::array<std::byte, annex_bytes> annex;  ///< For data that is a little longer.
};

/// Two ranks' flag and data. Each writes its next message into the baton that it has just read.
struct Baton {
  ShortFlag flag;
  std::array<std::byte, short_message_bytes> payload;
};

/// Tells readers where a message lies. It is valid while `stamp` names the reader's segment.
struct Notice {
  std::atomic<std::uint64_t> stamp;
  std::uint32_t key;
  std::uint32_t location;
};

/// A rank's share of one communicator. Its call numbers only ever rise, also from one communicator
/// to the next, so nothing in it needs clearing.
struct Slot {
  static constexpr std::size_t flag_count = 16;
  static constexpr std::size_t payload_count = 4;
  static constexpr std::size_t tray_count = 8;
  static constexpr std::size_t notice_count = 1024;

  std::array<ShortFlag, flag_count> flags;
  std::array<std::array<std::byte, short_message_bytes>, payload_count> payloads;
  SharedCounter finished_short_call;
  Baton baton;
  std::array<SharedCounter, tray_count> messages_read;
  std::array<Notice, notice_count> notices;
  SharedCounter departures;
};

struct alignas(line_pair_bytes) Crate {
  static constexpr std::size_t capacity = 64 << 10;

  std::array<std::byte, capacity> bytes;
};

struct Arena {
  static constexpr std::size_t slot_count = 44;
  static constexpr std::size_t unit_count = 44;
  static constexpr std::size_t crate_count = 8;
  static constexpr std::size_t unit_bytes = 36 << 10;
  static constexpr std::size_t page_bytes = 4096;

  /// Holds the segments of long messages, for all communicators.
  alignas(page_bytes) std::array<std::byte, unit_count * unit_bytes> pool;
  std::array<Crate, crate_count> crates;
  SharedCounter returned_crates;  ///< One bit each.
  std::array<Slot, slot_count> slots;
  std::uint64_t identity;
};

static_assert(sizeof(Arena) <= 4 << 20);
static_assert(2 * shared_region_bytes <= sizeof(Arena::pool));
static_assert(std::atomic<std::uint64_t>::is_always_lock_free);

}  // namespace tutti
