#pragma once

#include <vector>

#include "execute/plan.hpp"
#include "execute/waiter.hpp"
#include "transport/shm/neighbourhood.hpp"
#include "transport/transport.hpp"

namespace tutti {

/// Everything through which one communicator's messages go.
struct Channel {
  /// A tag is a context, then which segment of the window, then the plan's own bits.
  static constexpr int window_bits = 3;
  static constexpr int context_shift = Plan::tag_bits + window_bits;

  const Reach* reach = nullptr;
  Neighbourhood* neighbours = nullptr;
  Transport* wire = nullptr;  ///< To ranks that are not neighbours.
  Transport* host = nullptr;  ///< To neighbours, when shared memory has no room.
  /// By rank: what it calls this communicator in the tags of the messages that it receives.
  std::vector<std::uint32_t> contexts;
  Watch* watch = nullptr;
  std::size_t cache_bytes = SIZE_MAX;  ///< This rank's share of the last-level cache.
};

}  // namespace tutti
