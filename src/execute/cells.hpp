// Where a schedule's cells lie in memory for one segment of a call, and how long they are.
#pragma once

#include <array>
#include <span>

#include "execute/call.hpp"
#include "execute/plan.hpp"
#include "execute/task.hpp"

namespace tutti {

/// How a call is cut into segments, and the private memory that each of them needs.
struct Cutting {
  Cutting() = default;
  Cutting(const Call& call, const Plan& plan, const Pace& pace);

  /// Where the segment that runs as the `nth` lies, counted in segments.
  [[nodiscard]] std::uint64_t place_of(std::uint64_t nth) const;

  std::size_t cell_bytes = 0;
  std::size_t coded_cell_bytes = 0;
  std::uint64_t segment_count = 1;
  std::uint64_t parts = 1;
  /// A buffer with holes, and an input that the output overwrites, go through packed copies.
  bool stages_input = false;
  bool stages_output = false;

  /// Offsets into a segment's workspace, which starts with its scratch cells.
  std::size_t coded_offset = 0;
  std::size_t packing_offset = 0;
  std::size_t input_offset = 0;
  std::size_t output_offset = 0;
  std::size_t workspace_bytes = 0;
};

class Cells {
 public:
  /// Binds the cells to a segment, and stages its input.
  void open(const Call& call, const Plan& plan, const Cutting& cutting, std::uint64_t segment,
            std::byte* workspace);
  /// Hands a staged output to the program.
  void close() const;

  [[nodiscard]] std::byte* address(const Slice& slice, int nth = 0) const {
    const View& view = views_[static_cast<std::size_t>(slice.buffer)];
    const int cell = nth == 0 ? slice.first : slice.index(nth);
    return reinterpret_cast<std::byte*>(
        view.base + (view.offsets != nullptr ? view.offsets[cell] : cell * view.stride));
  }
  [[nodiscard]] std::size_t length(const Slice& slice, int nth = 0) const {
    return is_even_ ? cell_bytes_ : uneven_length(slice.buffer, slice.index(nth));
  }
  [[nodiscard]] std::size_t total_length(const Slice& slice) const;
  /// Whether the cells' bytes follow each other with no gaps.
  [[nodiscard]] bool is_one_run(const Slice& slice) const {
    return slice.count <= 1 || are_adjacent(slice);
  }
  [[nodiscard]] std::byte* packing_area(int first_cell) const {
    return workspace_ + cutting_->packing_offset +
           static_cast<std::size_t>(first_cell) * cutting_->cell_bytes;
  }

  /// What an unstaged cell of the program's will hold that many segments on; empty if that is
  /// nothing, or cannot be told.
  [[nodiscard]] std::span<const std::byte> later(const Slice& cell, std::size_t segments) const;

  /// What a step that copies one cell has to move.
  [[nodiscard]] Move move_of(const Step& step) const;

  void pack(const Slice& slice, std::byte* message) const;
  void unpack(const Slice& slice, const std::byte* message, bool streams) const;
  void copy(const Step& step, bool streams) const;
  /// `message` stands for the operand that has no cells, if there is one.
  /// The `refill` of a single cell may overwrite it.
  void reduce(const Step& step, const std::byte* message, Move refill = {}) const;
  void transform(const Transform& transform) const;

 private:
  struct View {
    std::intptr_t base = 0;
    std::int64_t stride = 0;
    const std::int64_t* offsets = nullptr;
  };

  void reduce_and_refill(const Step& step, const std::byte* message, Move refill) const;
  [[nodiscard]] std::size_t uneven_length(Buffer buffer, int cell) const;
  [[nodiscard]] bool are_adjacent(const Slice& slice) const;
  [[nodiscard]] View view_of(const UserBuffer& buffer, bool is_staged, std::size_t offset) const;
  /// Calls `move` with a block, a byte count and an address for each piece of a staged buffer.
  template <typename Move>
  void visit_staged(Buffer buffer, int cell_count, Move move) const;

  const Call* call_ = nullptr;
  const Plan* plan_ = nullptr;
  const Cutting* cutting_ = nullptr;
  std::byte* workspace_ = nullptr;
  std::array<View, 4> views_;
  std::size_t start_ = 0;  ///< Within the vector, or within each block.
  std::size_t cell_bytes_ = 0;
  bool is_even_ = true;
  bool is_vector_ = false;
};

/// The length of the encoded message at `cell`, with its header.
inline std::size_t coded_length(const std::byte* cell) {
  CodedLength length = 0;
  std::memcpy(&length, cell, sizeof length);
  return sizeof length + length;
}

}  // namespace tutti
