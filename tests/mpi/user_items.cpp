#include <array>

#include "typed_item.hpp"

namespace suite {
namespace {

/// x -> scale x + shift, in wrapping arithmetic.
struct Map {
  unsigned scale;
  unsigned shift;

  friend bool operator==(const Map&, const Map&) = default;
};

Map any_map(std::uint64_t random) {
  return {static_cast<unsigned>(random) | 1, static_cast<unsigned>(random >> 32)};
}

Map compose(Map first, Map second) {
  return {second.scale * first.scale, second.scale * first.shift + second.shift};
}

void compose_all(void* in, void* in_out, int* count, MPI_Datatype*) {
  for (int index = 0; index < *count; ++index) {
    Map& second = static_cast<Map*>(in_out)[index];
    second = compose(static_cast<const Map*>(in)[index], second);
  }
}

/// A buffer's pointer points at `origin`, so the type's lower bound is negative.
struct Sparse {
  unsigned hole_before;
  unsigned low;
  unsigned hole_between;
  unsigned origin;
  unsigned high;

  bool operator==(const Sparse& other) const { return low == other.low && high == other.high; }
};

Sparse any_sparse(std::uint64_t random) {
  return {.low = static_cast<unsigned>(random), .high = static_cast<unsigned>(random >> 32)};
}

Sparse add(Sparse left, Sparse right) {
  return {.low = left.low + right.low, .high = left.high + right.high};
}

void add_all(void* in, void* in_out, int* count, MPI_Datatype*) {
  for (int index = 0; index < *count; ++index) {
    for (const int field : {5 * index - 2, 5 * index + 1}) {
      static_cast<unsigned*>(in_out)[field] += static_cast<const unsigned*>(in)[field];
    }
  }
}

Item make_sparse_sum(bool commutes) {
  Item item = typed_item<Sparse, any_sparse, add>();
  item.name = commutes ? "commutative sparse sum" : "ordered sparse sum";
  item.fields = {{offsetof(Sparse, low), sizeof(unsigned)},
                 {offsetof(Sparse, high), sizeof(unsigned)}};
  item.origin = offsetof(Sparse, origin);
  constexpr std::array displacements = {-2, 1};
  MPI_Datatype both{};
  MPI_Type_create_indexed_block(2, 1, displacements.data(), MPI_UNSIGNED, &both);
  MPI_Type_create_resized(both, -static_cast<MPI_Aint>(item.origin), sizeof(Sparse), &item.type);
  MPI_Type_commit(&item.type);
  MPI_Type_free(&both);
  MPI_Op_create(add_all, commutes ? 1 : 0, &item.op);
  return item;
}

}  // namespace

const Item& composed_maps() {
  static const Item maps = [] {
    Item item = typed_item<Map, any_map, compose>();
    item.name = "composed maps";
    MPI_Type_contiguous(2, MPI_UNSIGNED, &item.type);
    MPI_Type_commit(&item.type);
    MPI_Op_create(compose_all, 0, &item.op);
    return item;
  }();
  return maps;
}

const Item& sparse_sum(bool commutes) {
  static const std::array items = {make_sparse_sum(false), make_sparse_sum(true)};
  return items[commutes ? 1 : 0];
}

}  // namespace suite
