#pragma once

#include "reduce/kernels.hpp"

namespace tutti {

/// For float16 and bfloat16; null for other elements and for operations that they lack.
Kernel find_half_kernel(Operation operation, InstructionSet set);

}  // namespace tutti
