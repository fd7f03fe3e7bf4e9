#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace tutti {

struct Piece;
struct PieceList;

/// Where a datatype's bytes lie, in the order of its type signature. Immutable and cheap to copy.
class TypeMap {
 public:
  /// `count` copies of `map`, the first at `displacement` and each `stride` bytes after the last.
  struct Part;

  /// `bytes` adjacent bytes at displacement 0, with that extent.
  explicit TypeMap(std::int64_t bytes = 0);
  /// The parts one after another in the signature. Adjacent bytes are merged.
  TypeMap(const std::vector<Part>& parts, std::int64_t extent);

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t extent() const { return extent_; }
  /// The displacement of the lowest byte of data, and one past that of the highest.
  [[nodiscard]] std::int64_t lowest() const { return lowest_; }
  [[nodiscard]] std::int64_t highest() const { return highest_; }

  /// Whether `count` elements are one ascending run of bytes, which starts at `lowest()`.
  [[nodiscard]] bool is_dense(std::int64_t count) const {
    return root_ == nullptr && (count <= 1 || extent_ == size_);
  }

  /// Copies `bytes` bytes of the signature of the array of elements at `base`, from `offset` on.
  /// The range may begin and end within an element. `base` may be null, as MPI_BOTTOM is.
  void pack(const void* base, std::int64_t offset, std::int64_t bytes, std::byte* packed) const;
  void unpack(void* base, std::int64_t offset, std::int64_t bytes, const std::byte* packed) const;
  /// Copies the first `bytes` of the signature with no packing. False, with nothing done, unless
  /// both maps repeat runs of one length.
  bool copy_to(const TypeMap& to, const void* base, void* to_base, std::int64_t bytes) const;

 private:
  [[nodiscard]] Piece repeated(std::int64_t displacement, std::int64_t count,
                               std::int64_t stride) const;

  std::shared_ptr<const PieceList> root_;  ///< Null if the bytes are one ascending run.
  std::int64_t size_ = 0;
  std::int64_t extent_ = 0;
  std::int64_t lowest_ = 0;
  std::int64_t highest_ = 0;
};

struct TypeMap::Part {
  TypeMap map;
  std::int64_t displacement = 0;
  std::int64_t count = 1;
  std::int64_t stride = 0;
};

}  // namespace tutti
