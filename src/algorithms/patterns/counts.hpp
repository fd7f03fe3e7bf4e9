// Counts a segment's traffic and work, as algorithms/cost.hpp defines them, from its schedules.
#pragma once

#include <span>

#include "algorithms/cost.hpp"
#include "schedule/schedule.hpp"

namespace tutti {

/// The figures by which papers compare schedules, over links of all kinds.
struct Counts {
  long steps = 0;     ///< Rounds in which a message is sent.
  long volume = 0;    ///< The cells of each round's largest message, summed over rounds.
  long load = 0;      ///< The most messages on one channel of the grid in one round.
  long messages = 0;  ///< The most that one rank sends.
  long cells = 0;     ///< The most cells that one rank sends.
  /// Both ways together, within hosts. A publication counts for each reader.
  long cells_between_packages = 0;
};

/// Takes one sound schedule for each rank.
Cost count(const Problem& problem, std::span<const Schedule> schedules, Counts& counts);

}  // namespace tutti
