#include "algorithms/hierarchy/cell_list.hpp"

#include <span>

namespace tutti {
namespace {

/// The longest slice that `cells` starts with.
Slice leading_slice(Buffer buffer, std::span<const int> cells) {
  Slice slice{buffer, cells.front(), 1};
  const auto next = [&] { return cells[static_cast<std::size_t>(slice.count)]; };
  const auto grow = [&] {
    while (slice.count < std::ssize(cells) && next() == slice.index(slice.count)) {
      ++slice.count;
    }
  };
  grow();
  if (slice.count < std::ssize(cells) && next() > slice.first + slice.count) {
    slice.run = slice.count;
    slice.stride = next() - slice.first;
    grow();
  }
  return slice;
}

}  // namespace

CellList::CellList(Buffer buffer, const std::vector<int>& cells)
    : count_(static_cast<int>(cells.size())) {
  for (int position = 0; position < count_;) {
    const std::span rest = std::span{cells}.subspan(static_cast<std::size_t>(position));
    if (rest.front() == gap) {
      ++position;
    } else {
      stretches_.push_back({position, leading_slice(buffer, rest)});
      position += stretches_.back().cells.count;
    }
  }
}

Slice CellList::packed(Builder& builder) const {
  const Slice place = landing(builder);
  for (const Stretch& stretch : stretches_) {
    builder.copy(stretch.cells,
                 is_one_slice() ? place : place.part(stretch.position, stretch.cells.count));
  }
  return place;
}

Slice CellList::landing(Builder& builder, bool must_be_adjacent) const {
  if (is_one_slice() && (!must_be_adjacent || stretches_.front().cells.is_adjacent())) {
    return stretches_.front().cells;
  }
  Slice place = builder.scratch(0);
  for (const Stretch& stretch : stretches_) {
    place.count += builder.scratch(stretch.position - place.count).count;
    place.count += builder.scratch_like(stretch.cells).count;
  }
  place.count += builder.scratch(count_ - place.count).count;
  return place;
}

void CellList::unpack(Builder& builder, const Slice& landed) const {
  for (const Stretch& stretch : stretches_) {
    // A whole slice may be strided, and may be the cells themselves.
    builder.copy(is_one_slice() ? landed : landed.part(stretch.position, stretch.cells.count),
                 stretch.cells);
  }
}

}  // namespace tutti
