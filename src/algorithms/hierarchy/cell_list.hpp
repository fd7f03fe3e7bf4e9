#pragma once

#include <vector>

#include "schedule/builder.hpp"

namespace tutti {

/// Any sequence of a user's cells, kept as few slices. It moves in one message, by way of scratch
/// cells unless a single slice describes it.
class CellList {
 public:
  /// Marks a place in a message that holds padding.
  static constexpr int gap = -1;

  CellList(Buffer buffer, const std::vector<int>& cells);

  /// The cells themselves if they are one slice, and else a copy. There must be no gaps.
  Slice packed(Builder& builder) const;
  /// Where a message for these cells can land; `unpack` finishes the job.
  Slice landing(Builder& builder, bool must_be_adjacent = false) const;
  void unpack(Builder& builder, const Slice& landed) const;

 private:
  struct Stretch {
    int position;
    Slice cells;
  };

  [[nodiscard]] bool is_one_slice() const { return stretches_.front().cells.count == count_; }

  std::vector<Stretch> stretches_;
  int count_;
};

}  // namespace tutti
