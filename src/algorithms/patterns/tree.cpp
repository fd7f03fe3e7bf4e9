#include "algorithms/patterns/tree.hpp"

#include <numeric>

namespace tutti {

Tree::Tree(int size, int root)
    : root_(root), starts_(1, std::vector<int>(static_cast<std::size_t>(size) + 1)) {
  std::iota(starts_[0].begin(), starts_[0].end(), 0);
}

Tree Tree::knomial(int size, int radix, int root, Pairs pairs) {
  Tree tree{size, root};
  // A pair is a subtree of two, so the seats make the levels above it.
  const int step = pairs.count > 0 && radix < size ? 2 : 1;
  for (long seats = radix / step; tree.subtree_count(tree.height()) > 1; seats *= radix) {
    tree.join(size, [&](int member) { return static_cast<int>(pairs.seat_of(member) / seats); });
  }
  return tree;
}

void Tree::join(int radix, const std::function<int(int)>& domain_of) {
  while (true) {
    const std::vector<int>& lower = starts_.back();
    std::vector<int> upper = {0};
    int joined = 1;
    for (std::size_t index = 1; index + 1 < lower.size(); ++index, ++joined) {
      if (joined == radix || domain_of(lower[index]) != domain_of(upper.back())) {
        upper.push_back(lower[index]);
        joined = 0;
      }
    }
    upper.push_back(lower.back());
    if (upper.size() == lower.size()) {
      return;
    }
    starts_.push_back(std::move(upper));
  }
}

Span Tree::subtree(int height, int member) const {
  const auto next = std::ranges::upper_bound(starts_[static_cast<std::size_t>(height)], member);
  return {next[-1], next[0]};
}

std::vector<Span> Tree::branches(int height, int member) const {
  const Span whole = subtree(height + 1, member);
  std::vector<Span> found;
  for (auto start =
           std::ranges::lower_bound(starts_[static_cast<std::size_t>(height)], whole.first);
       *start < whole.end; ++start) {
    found.push_back({start[0], start[1]});
  }
  return found;
}

int Tree::height_of(int member) const {
  int found = 0;
  while (found < height() && top(subtree(found + 1, member)) == member) {
    ++found;
  }
  return found;
}

}  // namespace tutti
