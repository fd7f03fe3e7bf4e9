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

std::int64_t bytes_of(const ByteRun* run) { return run[1].offset - run->offset; }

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

  static void strided_runs(Position at, std::int64_t bytes, std::int64_t count, Position step) {
    with_mover(bytes, [=](auto move_run) {
#pragma GCC unroll 4
      for (std::int64_t nth = 0; nth < count; ++nth) {
        move_run(at.after(nth, step));
      }
    });
  }

 private:
  static void move(Position at, std::int64_t bytes) {
    std::memcpy(reinterpret_cast<void*>(is_packing ? at.packed : at.spread),
                reinterpret_cast<const void*>(is_packing ? at.spread : at.packed),
                static_cast<std::size_t>(bytes));
  }

  /// Moves `width` to twice `width` bytes, in fixed sizes that the compiler turns into registers.
  template <std::int64_t width>
  static void move_ends(Position at, std::int64_t bytes) {
    move(at, width);
    move(at.after(bytes - width, {1, 1}), width);
  }

  /// Calls `loop` with the fastest way to move runs of the given length.
  template <std::int64_t width = 32, typename Loop>
  static void with_mover(std::int64_t bytes, Loop loop) {
    if (width == 32 && bytes > 2 * width) {
      loop([bytes](Position at) { move(at, bytes); });
    } else if (width == 1 || bytes == width) {
      loop([](Position at) { move(at, width); });
    } else if (bytes > width) {
      loop([bytes](Position at) { move_ends<width>(at, bytes); });
    } else if constexpr (width > 1) {
      with_mover<width / 2>(bytes, loop);
    }
  }

  /// The runs from `first` up to `last`. `at` is where the whole list would start.
  static void listed_runs(const PieceList& list, const ByteRun* first, const ByteRun* last,
                          Position at) {
    const auto start_of = [at](const ByteRun* run) {
      return at.after(1, {run->displacement, run->offset});
    };
    if (list.run_bytes > 0) {
      with_mover(list.run_bytes, [=](auto move_run) {
#pragma GCC unroll 4
        for (const ByteRun* run = first; run < last; ++run) {
          move_run(start_of(run));
        }
      });
      return;
    }
    for (const ByteRun* run = first; run < last; ++run) {
      const std::int64_t bytes = bytes_of(run);
      if (bytes >= 8 && bytes <= 32) {
        // Four moves whatever the length, as a branch on it would be mispredicted.
        const std::int64_t half = std::min<std::int64_t>(bytes, 16);
        move_ends<8>(start_of(run), half);
        move_ends<8>(start_of(run).after(bytes - half, {1, 1}), half);
      } else {
        move(start_of(run), bytes);
      }
    }
  }

  /// Whole copies of what the piece repeats, the first of them at `at`.
  static void copies(const Piece& piece, Position at, std::int64_t count, Position step) {
    if (piece.inner == nullptr) {
      strided_runs(at, piece.bytes, count, step);
      return;
    }
    const std::int64_t batch = std::clamp(batch_bytes / piece.bytes, {1}, largest_batch);
    for (; count > 0; count -= batch, at = at.after(batch, step)) {
      batch_of_lists(*piece.inner, at, std::min(count, batch), step);
    }
  }

  static void batch_of_lists(const PieceList& list, Position at, std::int64_t count,
                             Position step) {
    for (const Piece& piece : list.pieces) {
      across(piece, at.after(1, {piece.displacement, piece.offset}), count, step);
    }
    if (list.runs.empty()) {
      return;
    }
    if (count < std::ssize(list.runs)) {
      for (std::int64_t nth = 0; nth < count; ++nth) {
        listed_runs(list, &list.runs.front(), &list.runs.back(), at.after(nth, step));
      }
    } else {
      for (const ByteRun* run = &list.runs.front(); run < &list.runs.back(); ++run) {
        strided_runs(at.after(1, {run->displacement, run->offset}), bytes_of(run), count, step);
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
    } else if (piece.inner->runs.empty()) {
      part_of_pieces(piece.inner->pieces, at, offset, bytes);
    } else {
      part_of_runs(*piece.inner, {at.spread, at.packed - offset}, offset, offset + bytes);
    }
  }

  static void part_of_pieces(const std::vector<Piece>& pieces, Position at, std::int64_t offset,
                             std::int64_t bytes) {
    auto piece = std::ranges::upper_bound(pieces, offset, {}, &Piece::offset) - 1;
    for (offset -= piece->offset; bytes > 0; ++piece, offset = 0) {
      const std::int64_t all = piece->count * piece->bytes;
      const std::int64_t taken = std::min(bytes, all - offset);
      if (taken == all) {
        copies(*piece, at.after(1, {piece->displacement, 0}), piece->count,
               {piece->stride, piece->bytes});
      } else {
        range(*piece, at, offset, taken);
      }
      at.packed += taken;
      bytes -= taken;
    }
  }

  /// `at` is where the whole list would start.
  static void part_of_runs(const PieceList& list, Position at, std::int64_t from, std::int64_t to) {
    const auto run_with = [&](std::int64_t offset) {
      return &*(std::ranges::upper_bound(list.runs, offset, {}, &ByteRun::offset) - 1);
    };
    const auto move_within = [&](const ByteRun* run) {
      const std::int64_t start = std::max(from, run->offset);
      move(at.after(1, {run->displacement + start - run->offset, start}),
           std::min(to, run[1].offset) - start);
    };
    const ByteRun* first = run_with(from);
    const ByteRun* last = run_with(to - 1);
    move_within(first);
    if (last != first) {
      listed_runs(list, first + 1, last, at);
      move_within(last);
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

void copy_runs(const Piece& from, const void* from_base, const Piece& to, void* to_base) {
  const Position first =
      position_of(from_base, to_base).after(1, {from.displacement, to.displacement});
  Copier<true>::strided_runs(first, from.bytes, from.count, {from.stride, to.stride});
}

}  // namespace tutti
