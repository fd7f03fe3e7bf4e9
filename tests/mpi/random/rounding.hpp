// Sums whose last bit shows the rounding mode in which they were computed.
#pragma once

#include "../call.hpp"
#include "operation.hpp"

namespace suite {

void set_any_rounding_mode(Dice dice);

/// All ranks start it in one mode, which its result must show. It is over, in flight or ready to
/// start, as its form says; a persistent one picks its mode in `refill`.
std::unique_ptr<Operation> rounded_sum(Dice dice, MPI_Comm comm, CallForm form);

}  // namespace suite
