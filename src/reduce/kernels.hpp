#pragma once

#include <cstddef>

#include "common/operation.hpp"
#include "reduce/instruction_set.hpp"

namespace tutti {

/// out[i] = left[i] op right[i]. `out` may be `left` or `right`; nothing has to be aligned.
using Kernel = void (*)(void* out, const void* left, const void* right, std::size_t element_count);

/// The kernel for this CPU; null where the operation is not defined on the element.
Kernel find_kernel(Operation operation);
/// The same for an instruction set that this CPU has. All of them give the same results.
Kernel find_kernel(Operation operation, InstructionSet set);

std::size_t size_of(Element element);

constexpr bool is_integer(Element element) { return element <= Element::uint64; }
constexpr bool is_signed_integer(Element element) { return element <= Element::int64; }

/// Whether order and grouping leave the result's bits unchanged.
bool is_exact(Operation operation);

}  // namespace tutti
