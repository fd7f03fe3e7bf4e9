// The transforms of `packed-sum`.
//
// A message holds its least value, the bit length of its largest offset from that, and every offset
// in that many bits. Offsets are packed down the columns of rows of 64 bytes, so that any vector
// length reads the same format. The elements beyond the last whole row follow as they are.
#pragma once

#include "reduce/instruction_set.hpp"
#include "schedule/schedule.hpp"

namespace tutti::coded {

struct PackingKernels {
  using Function = decltype(Transform::kernel);

  /// Reads a cell of integers; writes a message.
  Function pack;
  /// Reads a message and, if there is one, a cell to add to it; writes a cell, which may be that.
  Function unpack;
};

const PackingKernels& packing_kernels(InstructionSet set = best_instruction_set());

}  // namespace tutti::coded
