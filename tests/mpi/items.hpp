// What the test calls carry and reduce.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace suite {

inline constexpr std::size_t largest_item_bytes = 32;

/// A datatype with an op, and the same op in plain C++. Values are chosen so that the grouping of
/// a reduction does not change its result.
struct Item {
  struct Field {
    std::size_t offset;
    std::size_t bytes;
  };

  std::string name;
  MPI_Datatype type;
  MPI_Op op;
  std::size_t extent;
  void (*make)(std::uint64_t random, void* value);
  /// left = left op right
  void (*fold)(void* left, const void* right);
  bool (*equal)(const void* left, const void* right);
  /// The bytes of the extent that hold data; no call may touch the others.
  std::vector<Field> fields;
  /// How far into the first extent a buffer's pointer points.
  std::size_t origin = 0;
};

/// Every predefined type with every op that the standard defines on it.
const std::vector<Item>& predefined_items();
/// By a name such as "MPI_SUM of MPI_INT".
const Item& predefined_item(const std::string& name);
const Item& int_sum();

/// Affine maps under composition, as a derived type with a user's op that does not commute.
const Item& composed_maps();
/// Two ints among holes, some of them before the buffer's pointer, added by a user's op.
const Item& sparse_sum(bool commutes);

}  // namespace suite
