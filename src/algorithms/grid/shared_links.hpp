// What a mesh or torus charges an algorithm that knows nothing of it.
#pragma once

#include <cstdint>

#include "algorithms/cost.hpp"

namespace tutti {

/// How far apart, in the order of their ranks, the hosts that exchange messages are.
enum class Spread : std::uint8_t {
  neighbours,  ///< The next host: rings and chains.
  all_pairs,   ///< Every other host.
  even,        ///< Distances grow by the radix from round to round, and messages stay as long.
  growing,     ///< Messages grow with the distance.
  shrinking,   ///< Messages shrink as the distance grows.
};

/// Takes a cost that holds on a switch, and scales its network volume by an estimate of how many
/// messages share a channel of the layout's grid. With no grid, it changes nothing.
Cost on_shared_links(Cost cost, const Layout& layout, Spread spread, int radix = 2);

}  // namespace tutti
