#pragma once

#include "simulate/script.hpp"

namespace tutti::simulate {

/// Each host streams its input up to the switch. Once all copies of a segment are in, the switch
/// reduces or sorts them in no time, and sends the results down all links at once.
Recipe computing_switch(const Problem& problem, const Machine& machine);

}  // namespace tutti::simulate
