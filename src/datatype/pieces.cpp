#include "datatype/pieces.hpp"

#include <algorithm>
#include <cstring>

namespace tutti {
namespace {

/// A number, since arithmetic on MPI_BOTTOM as a pointer is undefined.
using Address = std::int64_t;

/// Where the same bytes lie in the user's buffer and in the packed one, or how far both move on.
struct Position {
  Address spread;
  Address packed;

  [[nodiscard]] Position after(std::int64_t steps, Position step) const {
    return {spread + steps * step.spread, packed + steps * step.packed};
  }
};

/// Small lists are copied piece by piece across a batch of copies, which must stay in the cache.
constexpr std::int64_t batch_bytes = 2048;
constexpr std::int64_t largest_batch = 64;

template <bool is_packing>
class Copier {
 public:
  /// `at.spread` is what the piece's displacement counts from.
  static void range(const Piece& piece, Position at, std::int64_t offset, std::int64_t bytes) {
    const Position step{piece.stride, piece.bytes};
    at.spread += piece.displacement + offset / piece.bytes * piece.stride;
    if (const std::int64_t skipped = offset % piece.bytes; skipped > 0) {
      const std::int64_t head = std::min(bytes, piece.bytes - skipped);
      part_of_copy(piece, at, skipped, head);
      at = at.after(1, {piece.stride, head});
      bytes -= head;
    }
    const std::int64_t count = bytes / piece.bytes;
    copies(piece, at, count, step);
    if (const std::int64_t tail = bytes % piece.bytes; tail > 0) {
      part_of_copy(piece, at.after(count, step), 0, tail);
    }
  }

 private:
  static void move(Position at, std::int64_t bytes) {
    std::memcpy(reinterpret_cast<void*>(is_packing ? at.packed : at.spread),
                reinterpret_cast<const void*>(is_packing ? at.spread : at.packed),
                static_cast<std::size_t>(bytes));
  }

  /// Runs of `width` to twice `width` bytes, by moves of a fixed size that may overlap.
  template <std::int64_t width>
  static void short_runs(Position at, std::int64_t bytes, std::int64_t count, Position step) {
    if (bytes == width) {
#pragma GCC unroll 4
      for (; count > 0; --count, at = at.after(1, step)) {
        move(at, width);
      }
      return;
    }
    for (; count > 0; --count, at = at.after(1, step)) {
      move(at, width);
      move(at.after(bytes - width, {1, 1}), width);
    }
  }

  static void runs(Position at, std::int64_t bytes, std::int64_t count, Position step) {
    if (bytes > 64) {
      for (; count > 0; --count, at = at.after(1, step)) {
        move(at, bytes);
      }
    } else if (bytes >= 32) {
      short_runs<32>(at, bytes, count, step);
    } else if (bytes >= 16) {
      short_runs<16>(at, bytes, count, step);
    } else if (bytes >= 8) {
      short_runs<8>(at, bytes, count, step);
    } else if (bytes >= 4) {
      short_runs<4>(at, bytes, count, step);
    } else if (bytes >= 2) {
      short_runs<2>(at, bytes, count, step);
    } else {
      short_runs<1>(at, bytes, count, step);
    }
  }

  /// Whole copies of what the piece repeats, the first of them at `at`.
  static void copies(const Piece& piece, Position at, std::int64_t count, Position step) {
    if (piece.inner == nullptr) {
      runs(at, piece.bytes, count, step);
      return;
    }
    const std::int64_t batch =
        std::clamp<std::int64_t>(batch_bytes / piece.bytes, 1, largest_batch);
    for (; count > 0; count -= batch, at = at.after(batch, step)) {
      for (const Piece& inner : piece.inner->pieces) {
        across(inner, at.after(1, {inner.displacement, inner.offset}), std::min(count, batch),
               step);
      }
    }
  }

  /// All of a piece, in each of `outer_count` copies of its list. The longer loop goes inside.
  static void across(const Piece& piece, Position at, std::int64_t outer_count,
                     Position outer_step) {
    const Position step{piece.stride, piece.bytes};
    if (piece.count < outer_count) {
      for (std::int64_t nth = 0; nth < piece.count; ++nth) {
        copies(piece, at.after(nth, step), outer_count, outer_step);
      }
    } else {
      for (std::int64_t nth = 0; nth < outer_count; ++nth) {
        copies(piece, at.after(nth, outer_step), piece.count, step);
      }
    }
  }

  static void part_of_copy(const Piece& piece, Position at, std::int64_t offset,
                           std::int64_t bytes) {
    if (piece.inner == nullptr) {
      move({at.spread + offset, at.packed}, bytes);
      return;
    }
    auto inner = std::ranges::upper_bound(piece.inner->pieces, offset, {}, &Piece::offset) - 1;
    for (offset -= inner->offset; bytes > 0; ++inner, offset = 0) {
      const std::int64_t all = inner->count * inner->bytes;
      const std::int64_t taken = std::min(bytes, all - offset);
      if (taken == all) {
        copies(*inner, at.after(1, {inner->displacement, 0}), inner->count,
               {inner->stride, inner->bytes});
      } else {
        range(*inner, at, offset, taken);
      }
      at.packed += taken;
      bytes -= taken;
    }
  }
};

Position position_of(const void* spread, const void* packed) {
  return {reinterpret_cast<Address>(spread), reinterpret_cast<Address>(packed)};
}

}  // namespace

void pack_piece(const Piece& piece, const void* base, std::int64_t offset, std::int64_t bytes,
                std::byte* packed) {
  Copier<true>::range(piece, position_of(base, packed), offset, bytes);
}

void unpack_piece(const Piece& piece, void* base, std::int64_t offset, std::int64_t bytes,
                  const std::byte* packed) {
  Copier<false>::range(piece, position_of(base, packed), offset, bytes);
}

}  // namespace tutti
