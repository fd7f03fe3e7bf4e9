#pragma once

#include <cassert>
#include <cstdint>
#include <span>
#include <vector>

namespace tutti {

/// The numbers of one vote, which is how a team's ranks come to change anything together.
///
/// All ranks put in the same items in the same order, each with its own value. One short Allreduce
/// then gives them the same results, which they take out in that order.
class Vote {
 public:
  /// Whose value an item's result is.
  enum class Of : std::int8_t { least = 1, most = -1 };

  void put(Of whose, std::int64_t value) { numbers_.push_back(signed_for(whose, value)); }
  std::int64_t take(Of whose) {
    assert(taken_ < numbers_.size());
    return signed_for(whose, numbers_[taken_++]);
  }

  /// The Allreduce replaces each of them by the least of all ranks'.
  [[nodiscard]] std::span<std::int64_t> numbers() { return numbers_; }
  [[nodiscard]] bool is_all_taken() const { return taken_ == numbers_.size(); }

 private:
  static std::int64_t signed_for(Of whose, std::int64_t value) {
    return whose == Of::most ? -value : value;
  }

  std::vector<std::int64_t> numbers_;
  std::size_t taken_ = 0;
};

}  // namespace tutti
