#pragma once

#include <cstdint>

namespace tutti {

/// The Highway targets that kernels are compiled for. A CPU that has one has those before it.
enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };

InstructionSet best_instruction_set();

}  // namespace tutti
