// Sizes of the shared-memory arena and of the wires that algorithms have to respect.
#pragma once

#include <cstddef>

namespace tutti {

/// The most that one rank can show its peers in the short-message exchange.
inline constexpr std::size_t short_message_bytes = 4096;

/// The most that one rank's part of a segment can pass through shared memory.
inline constexpr std::size_t shared_region_bytes = 384 << 10;

// The most that leaves for another host with no answer from its receiver. With Tutti's frame and
// its own header, the native MPI's stays under Open MPI's limit for TCP.
inline constexpr std::size_t fabric_eager_bytes = 128 << 10;
inline constexpr std::size_t native_eager_bytes = 63 << 10;
/// What a long message is cut into, to go eagerly. Longer pieces slow TCP down among several hosts.
inline constexpr std::size_t eager_piece_bytes = native_eager_bytes;

}  // namespace tutti
