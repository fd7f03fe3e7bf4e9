#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace tutti::proofs {

/// What a cell holds: one of the inputs, numbered from 0, a reduction of two values, or one of the
/// constants below.
using Value = int;
inline constexpr Value unwritten = -1;
inline constexpr Value opaque = -2;  ///< Whatever a transform made.

/// A value's inputs in postfix order, with `joined` for each reduction.
using Spelling = std::vector<Value>;
inline constexpr Value joined = -3;

class Expressions {
 public:
  explicit Expressions(int input_count) : input_count_(input_count) {}

  Value reduce(Value left, Value right) {
    if (left == opaque || right == opaque) {
      return opaque;
    }
    operands_.emplace_back(left, right);
    return input_count_ + static_cast<Value>(operands_.size()) - 1;
  }

  /// Stops after `most_inputs`, as a faulty expression can double at every step.
  [[nodiscard]] Spelling spell(Value value, int most_inputs) const {
    Spelling spelling;
    std::vector<Value> pending = {value};
    while (!pending.empty() && most_inputs > 0) {
      const Value next = pending.back();
      pending.pop_back();
      if (next < input_count_) {
        spelling.push_back(next);
        most_inputs -= next == joined ? 0 : 1;
      } else {
        const auto [left, right] = operands_[static_cast<std::size_t>(next - input_count_)];
        pending.insert(pending.end(), {joined, right, left});
      }
    }
    return spelling;
  }

 private:
  int input_count_;
  std::vector<std::pair<Value, Value>> operands_;
};

}  // namespace tutti::proofs
