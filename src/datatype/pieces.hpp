// The tree behind a TypeMap. It grows with a type's description, never with its counts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace tutti {

struct PieceList;

/// `count` copies, `stride` apart, of a run of bytes or of a list of further pieces.
struct Piece {
  std::int64_t displacement = 0;
  std::int64_t count = 1;
  std::int64_t stride = 0;
  std::int64_t bytes = 0;            ///< Of one copy; never 0.
  const PieceList* inner = nullptr;  ///< Null for a run.
  std::int64_t offset = 0;           ///< The bytes of the pieces before it in its list.
};

/// Adjacent bytes, which reach as far as the next run's offset.
struct ByteRun {
  std::int64_t displacement;
  std::int64_t offset;
};

/// Holds either pieces or, in a third of the memory, nothing but single runs.
struct PieceList {
  std::vector<Piece> pieces;
  std::vector<ByteRun> runs;   ///< The last one only marks the end.
  std::int64_t run_bytes = 0;  ///< Of every run; 0 if they differ.
  std::vector<std::shared_ptr<const PieceList>> kept_alive;
};

/// Copy `bytes` bytes of a piece's signature, from `offset` on. Its displacement counts from
/// `base`.
void pack_piece(const Piece& piece, const void* base, std::int64_t offset, std::int64_t bytes,
                std::byte* packed);
void unpack_piece(const Piece& piece, void* base, std::int64_t offset, std::int64_t bytes,
                  const std::byte* packed);
/// From one piece straight to another. Both repeat a run, of one length and as often.
void copy_runs(const Piece& from, const void* from_base, const Piece& to, void* to_base);

}  // namespace tutti
