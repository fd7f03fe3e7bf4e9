#pragma once

#include "execute/call.hpp"
#include "execute/channel.hpp"
#include "execute/plan.hpp"

namespace tutti {

/// How a plan is run. All ranks must use the same.
struct Pace {
  std::size_t cell_bytes = 0;
  std::size_t window = 1;
  bool lends = false;
};

/// Runs the plan once for each segment of the call, `window` of them at a time. On return, the
/// program's buffers are its own again. Threads may run different channels at once.
void execute(const Call& call, const Plan& plan, const Pace& pace, const Channel& channel);

/// For the collectives whose ranks share no size: each block that is short enough goes through the
/// short-message exchange, and the rest by the plan. `sizes` holds the call's own size arrays.
void execute_mixed(Call call, const Plan& plan, const Pace& pace, const Channel& channel,
                   std::span<std::size_t> sizes);

}  // namespace tutti
