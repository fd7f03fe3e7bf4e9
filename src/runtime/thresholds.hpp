#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "common/timed_network.hpp"

namespace tutti {

/// When the runtime does what. All ranks have the same. A simulation shrinks them.
struct Thresholds {
  /// How many a team remembers; a power of two.
  std::size_t prepared_calls = 64;
  /// A team that is made for a few calls is spared the vote on slots.
  std::uint64_t calls_before_slots = 8;
  /// A team's further calls queue up once those in flight weigh this much: four long ones do.
  int most_running_weight = 64;

  // A wait looks only at Tutti's own messages for about half a microsecond: for so many looks at
  // the slots, or rounds of the engine.
  int looks_at_slots = 384;
  int quiet_rounds = 24;
  /// Of the engine, between looks for calls that stand still.
  unsigned rounds_between_inspections = 64;

  /// It takes the place of what the job would measure.
  std::optional<TimedNetwork> assumed_network;
};

}  // namespace tutti
