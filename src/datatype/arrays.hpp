// Parts of multi-dimensional arrays, as MPI's subarray and darray constructors describe them.
#pragma once

#include <cstdint>
#include <span>

#include "datatype/type_map.hpp"

namespace tutti {

/// Of `length` indices: `block` from `first` on, and again every `period`, as far as they reach.
struct Dimension {
  std::int64_t length;
  std::int64_t first;
  std::int64_t block;
  std::int64_t period;
};

/// The chosen elements of an array, with the whole array's extent. The first dimension is the one
/// whose elements are adjacent.
TypeMap array_part(TypeMap element, std::span<const Dimension> dimensions);

}  // namespace tutti
