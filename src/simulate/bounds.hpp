// What no algorithm can beat, with one rank on each host.
#pragma once

#include "algorithms/problem.hpp"
#include "simulate/timing.hpp"

namespace tutti::simulate {

enum class Switch : std::uint8_t { plain, computing };

/// The vectors or blocks that some channel has to carry. Its inverse is the greatest rate.
double least_volume(const Problem& problem, Switch kind = Switch::plain);

/// The greater of the time for that volume, and for news to pass between one host and all.
double least_seconds(const Problem& problem, const Timing& timing, Switch kind = Switch::plain);

}  // namespace tutti::simulate
