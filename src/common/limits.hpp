// Sizes of the shared-memory arena that algorithms have to respect.
#pragma once

#include <cstddef>

namespace tutti {

/// The most that one rank can show its peers in the short-message exchange.
inline constexpr std::size_t short_message_bytes = 4096;

/// The most that one rank's part of a segment can pass through shared memory.
inline constexpr std::size_t shared_region_bytes = 384 << 10;

}  // namespace tutti
