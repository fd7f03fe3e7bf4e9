#pragma once

#include "algorithms/catalogue.hpp"

namespace tutti {

/// Alltoall(v), gather(v) and scatter(v): each block has one sender and one receiver.
constexpr bool can_be_exchange(Collective collective) {
  return !reduces(collective) &&
         (sends_to_each(collective) || (receives_from_each(collective) && is_rooted(collective)));
}

/// The entry, as an exchange: with the schedule and the cost of what the executor then does.
Algorithm as_exchange(Algorithm entry);

}  // namespace tutti
