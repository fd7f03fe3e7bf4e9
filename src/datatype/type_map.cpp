#include "datatype/type_map.hpp"

#include <algorithm>

#include "common/numbers.hpp"
#include "datatype/pieces.hpp"

namespace tutti {
namespace {

bool is_single_run(const Piece& piece) { return piece.inner == nullptr && piece.count == 1; }

void append(std::vector<Piece>& pieces, const Piece& piece) {
  if (!pieces.empty() && is_single_run(pieces.back()) && is_single_run(piece) &&
      pieces.back().displacement + pieces.back().bytes == piece.displacement) {
    pieces.back().bytes += piece.bytes;
  } else {
    pieces.push_back(piece);
  }
}

void compact(PieceList& list) {
  if (std::ranges::all_of(list.pieces, is_single_run)) {
    list.run_bytes = list.pieces.front().bytes;
    list.runs.reserve(list.pieces.size() + 1);
    for (const Piece& piece : list.pieces) {
      list.runs.push_back({piece.displacement, piece.offset});
      list.run_bytes = piece.bytes == list.run_bytes ? piece.bytes : 0;
    }
    list.runs.push_back({0, list.pieces.back().offset + list.pieces.back().bytes});
    list.pieces.clear();
  }
  list.pieces.shrink_to_fit();
}

}  // namespace

TypeMap::TypeMap(std::int64_t bytes) : size_(bytes), extent_(bytes), highest_(bytes) {}

TypeMap::TypeMap(const std::vector<Part>& parts, std::int64_t extent) : extent_(extent) {
  PieceList list;
  for (const auto& [map, displacement, count, stride] : parts) {
    if (count <= 0 || map.size_ == 0) {
      continue;
    }
    const std::int64_t span = (count - 1) * stride;
    const std::int64_t lowest = displacement + map.lowest_ + std::min<std::int64_t>(span, 0);
    const std::int64_t highest = displacement + map.highest_ + std::max<std::int64_t>(span, 0);
    lowest_ = size_ == 0 ? lowest : std::min(lowest_, lowest);
    highest_ = size_ == 0 ? highest : std::max(highest_, highest);

    Piece piece = map.repeated(displacement, count, stride);
    piece.offset = size_;
    size_ += count * map.size_;
    append(list.pieces, piece);
    if (piece.inner != nullptr &&
        (list.kept_alive.empty() || list.kept_alive.back() != map.root_)) {
      list.kept_alive.push_back(map.root_);
    }
  }
  if (size_ > 0 && (list.pieces.size() > 1 || !is_single_run(list.pieces.front()))) {
    compact(list);
    root_ = std::make_shared<const PieceList>(std::move(list));
  }
}

/// Copies of this map as one piece, with as few levels of loops as can be.
Piece TypeMap::repeated(std::int64_t displacement, std::int64_t count, std::int64_t stride) const {
  Piece piece{displacement, count, stride, size_, root_.get()};
  if (root_ == nullptr) {
    piece.displacement += lowest_;
    if (stride == size_) {
      piece.bytes *= count;
      piece.count = 1;
    }
  } else if (root_->pieces.size() == 1) {
    const Piece& only = root_->pieces.front();
    if (count == 1 || only.count == 1 || stride == only.count * only.stride) {
      piece = {displacement + only.displacement, count * only.count,
               only.count == 1 ? stride : only.stride, only.bytes, only.inner};
    }
  }
  return piece;
}

void TypeMap::pack(const void* base, std::int64_t offset, std::int64_t bytes,
                   std::byte* packed) const {
  if (bytes > 0) {
    pack_piece(repeated(0, divide_rounding_up(offset + bytes, size_), extent_), base, offset, bytes,
               packed);
  }
}

void TypeMap::unpack(void* base, std::int64_t offset, std::int64_t bytes,
                     const std::byte* packed) const {
  if (bytes > 0) {
    unpack_piece(repeated(0, divide_rounding_up(offset + bytes, size_), extent_), base, offset,
                 bytes, packed);
  }
}

bool TypeMap::copy_to(const TypeMap& to, const void* base, void* to_base,
                      std::int64_t bytes) const {
  if (bytes % size_ != 0 || bytes % to.size_ != 0) {
    return false;
  }
  const Piece runs = repeated(0, bytes / size_, extent_);
  const Piece to_runs = to.repeated(0, bytes / to.size_, to.extent_);
  if (runs.inner != nullptr || to_runs.inner != nullptr || runs.bytes != to_runs.bytes) {
    return false;
  }
  copy_runs(runs, base, to_runs, to_base);
  return true;
}

}  // namespace tutti
