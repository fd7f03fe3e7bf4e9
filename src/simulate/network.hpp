#pragma once

#include "simulate/script.hpp"
#include "simulate/timing.hpp"
#include "topology/grid.hpp"

namespace tutti::simulate {

/// Plays a script on SimGrid, and returns the seconds until its last rank is done. SimGrid has one
/// platform and one clock, so a process can do this only once. `expected_seconds` sets the clock's
/// resolution for a large script.
double play(const Script& script, const Grid& grid, const Timing& timing, double expected_seconds);

}  // namespace tutti::simulate
