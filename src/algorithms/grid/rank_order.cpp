#include "algorithms/grid/rank_order.hpp"

namespace tutti {
namespace {

/// Visits the stretches of positions whose ranks rise evenly, with the cells of each order.
template <typename Visit>
void visit_stretches(const Lattice& lattice, const Slice& by_rank, const Slice& by_position,
                     Visit visit) {
  for (int first = 0; first < by_position.count;) {
    const int rank = lattice.rank_at(first);
    const int rise = first + 1 < by_position.count ? lattice.rank_at(first + 1) - rank : 0;
    int count = 1;
    while (rise > 0 && first + count < by_position.count &&
           lattice.rank_at(first + count) == rank + count * rise) {
      ++count;
    }
    visit(count == 1 ? by_rank.cell(rank) : by_rank.strided(rank, count, 1, rise),
          by_position.part(first, count));
    first += count;
  }
}

}  // namespace

void copy_to_positions(Builder& builder, const Lattice& lattice, const Slice& by_rank,
                       const Slice& by_position) {
  visit_stretches(lattice, by_rank, by_position, [&](const Slice& ranks, const Slice& positions) {
    builder.copy(ranks, positions);
  });
}

void copy_to_ranks(Builder& builder, const Lattice& lattice, const Slice& by_position,
                   const Slice& by_rank) {
  visit_stretches(lattice, by_rank, by_position, [&](const Slice& ranks, const Slice& positions) {
    builder.copy(positions, ranks);
  });
}

}  // namespace tutti
