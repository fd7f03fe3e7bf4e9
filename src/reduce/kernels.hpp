#pragma once

#include <cstddef>

#include "common/operation.hpp"

namespace tutti {

/// out[i] = left[i] op right[i]. `out` may be `left` or `right`; nothing has to be aligned.
using Kernel = void (*)(void* out, const void* left, const void* right, std::size_t element_count);

/// The kernel for this CPU; null where the operation is not defined on the element.
Kernel find_kernel(Operation operation);

std::size_t size_of(Element element);

/// Whether order and grouping leave the result's bits unchanged.
bool is_exact(Operation operation);

}  // namespace tutti
