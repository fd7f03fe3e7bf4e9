// All-reduces that send fewer bytes than a ring, by not treating the operator as a black box.
#pragma once

#include "algorithms/catalogue.hpp"

namespace tutti::coded {

/// The cost of `rounds` rounds, in each of which every rank sends one message to the next. In all,
/// a rank expects to send `cells` cells' worth of bytes, and needs room for `most_cells`.
Cost ring_cost(const Problem& problem, double rounds, double cells, double most_cells);

}  // namespace tutti::coded
