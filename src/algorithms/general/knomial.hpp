#pragma once

#include <algorithm>
#include <vector>

#include "algorithms/general/steps.hpp"

namespace tutti {

/// A k-nomial tree whose subtrees are the same runs of members whatever the root: those of height
/// h start at multiples of radix**h. So they keep rank order, and follow hosts that lie in blocks.
class Knomial {
 public:
  Knomial(int size, TreeShape shape) : size_(size), root_(shape.root) {
    for (long extent = 1; extent < size; extent *= shape.radix) {
      extents_.push_back(static_cast<int>(extent));
    }
    extents_.push_back(size);
  }

  [[nodiscard]] int height() const { return static_cast<int>(extents_.size()) - 1; }
  /// The members in a full subtree of this height.
  [[nodiscard]] int extent(int height) const { return extents_[static_cast<std::size_t>(height)]; }

  [[nodiscard]] Span subtree(int height, int member) const {
    const int first = member - member % extent(height);
    return {first, std::min(first + extent(height), size_)};
  }
  /// The member that speaks for a subtree.
  [[nodiscard]] int top(Span subtree) const {
    return subtree.first <= root_ && root_ < subtree.end ? root_ : subtree.first;
  }
  /// The height of the largest subtree that `member` speaks for.
  [[nodiscard]] int height_of(int member) const {
    int found = 0;
    while (found < height() && top(subtree(found + 1, member)) == member) {
      ++found;
    }
    return found;
  }
  [[nodiscard]] int parent(int member) const { return top(subtree(height_of(member) + 1, member)); }
  /// The subtrees of this height that make up the next higher one round `member`, in order.
  [[nodiscard]] std::vector<Span> branches(int height, int member) const {
    std::vector<Span> found;
    const Span whole = subtree(height + 1, member);
    for (int first = whole.first; first < whole.end; first += extent(height)) {
      found.push_back(subtree(height, first));
    }
    return found;
  }

 private:
  int size_;
  int root_;
  std::vector<int> extents_;
};

}  // namespace tutti
