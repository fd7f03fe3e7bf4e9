// Bytes without their runs of zeros. The encoding has one bit for each unit of 32 bytes, set unless
// the unit is all zeros; then the units whose bits are set; then the bytes past the last whole
// unit.
#pragma once

#include <cstddef>
#include <span>

#include "reduce/instruction_set.hpp"

namespace tutti {

/// Whether a few units, from all over the bytes, suggest that an encoding would pay. Its time does
/// not grow with the bytes.
bool seems_to_have_zeros(std::span<const std::byte> plain);

/// The most that `encode_zero_runs` writes.
std::size_t room_for_encoding(std::size_t plain_bytes);

/// Returns the encoding's length.
std::size_t encode_zero_runs(std::span<const std::byte> plain, std::byte* encoding,
                             InstructionSet set = best_instruction_set());

/// Writes the first of the `plain_bytes`, as many as have room. False, with nothing written, if
/// this is no encoding of so many bytes.
[[nodiscard]] bool decode_zero_runs(std::span<const std::byte> encoding, std::size_t plain_bytes,
                                    std::span<std::byte> room);

}  // namespace tutti
