// The transforms of `max-digits`.
//
// A chunk's keys lie in a scratch cell as planes: one array of bytes for each digit, the most
// significant first. A digit of the result replaces the rank's own as soon as it is known.
// A message is one such array, and may end in a bitmap of flags. A rank's notes have the same
// format: the candidates that it was last offered, and which of its keys still match the result.
// The order of elements within the arrays is the same on every CPU.
#pragma once

#include "reduce/instruction_set.hpp"
#include "schedule/schedule.hpp"

namespace tutti::coded {

inline constexpr int digit_message_bits = 9;

struct DigitKernels {
  using Function = decltype(Transform::kernel);

  /// Reads the input; writes planes and notes.
  Function split;
  /// Reads planes; writes the output.
  Function join;

  // These read a message and write planes, notes and the next message. Their argument is the lap.

  /// Lap 0: adds the first digit to the candidates, of which the first position receives none.
  Function offer;
  /// Later laps: learns one digit and offers the next. A flag says that no rank so far is in the
  /// running, so that the message holds the result's digit instead of a candidate.
  Function relay;
  /// The same for the last position but one, whose successor knows the result and needs no flags.
  /// In the last lap it writes no message.
  Function relay_to_decider;
  /// The last position: settles a digit and announces it.
  Function decide;
};

const DigitKernels& digit_kernels(InstructionSet set = best_instruction_set());

}  // namespace tutti::coded
