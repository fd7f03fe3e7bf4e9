#pragma once

#include "reduce/kernels.hpp"

namespace tutti {

/// Serves integers, floats of 32 and 64 bits, and sums of complex ones; null for all else.
Kernel find_vector_kernel(Operation operation, InstructionSet set);

}  // namespace tutti
