#include "fake_handles.hpp"

#include <algorithm>
#include <cstring>

namespace tutti::test {
namespace {

class OwnOp final : public UserOp {
 public:
  explicit OwnOp(Handle op) : op_(op) {}

  void apply(std::byte* out, const std::byte* left, const std::byte* right,
             std::size_t element_count) override {
    for (std::size_t offset = 0; offset < element_count * sizeof(Word); offset += sizeof(Word)) {
      Word first = 0;
      Word second = 0;
      std::memcpy(&first, left + offset, sizeof first);
      std::memcpy(&second, right + offset, sizeof second);
      const Word result = combine(op_, first, second);
      std::memcpy(out + offset, &result, sizeof result);
    }
  }

 private:
  Handle op_;
};

}  // namespace

Word combine(Handle op, Word left, Word right) {
  switch (op) {
    case sum_op:
      return left + right;
    case max_op:
      return std::max(left, right);
    case commutative_op:
      return left ^ right;
    default:
      // The halves of a word are the a and b of x -> ax + b, and the op chains two such maps.
      const Word factor = right >> 16 | 1;
      return (left >> 16 | 1) * factor << 16 | ((left * factor + right) & 0xffff);
  }
}

FakeHandles::FakeHandles() : types_(padded_type + 1) {
  const TypeMap word{sizeof(Word)};
  types_[word_type] = types_[float_type] = {word, true};
  types_[alias_type] = {word};
  types_[padded_type] = {TypeMap{{TypeMap::Part{word}}, 2 * sizeof(Word)}};
}

Handle FakeHandles::copy_type(Handle type) {
  const std::lock_guard lock{mutex_};
  Handle copy = 1;
  while (copy < types_.size() && types_[copy]) {
    ++copy;
  }
  types_.resize(std::max(types_.size(), copy + 1));
  types_[copy] = {types_[type].value().map};
  return copy;
}

void FakeHandles::free_type(Handle type) {
  const std::lock_guard lock{mutex_};
  types_[type].reset();
  ++generation_;
}

const Datatype* FakeHandles::find_type(Handle type) {
  const std::lock_guard lock{mutex_};
  const std::optional<Datatype>& found = types_[type < types_.size() ? type : 0];
  return found ? &*found : nullptr;
}

std::optional<Reduction> FakeHandles::find_reduction(Handle op, Handle type,
                                                     const TypeMap& /*map*/) {
  if (op == commutative_op || op == ordered_op) {
    return Reduction{.user_op = std::make_unique<OwnOp>(op)};
  }
  return Reduction{Operation{op == sum_op ? Op::sum : Op::max,
                             type == float_type ? Element::float32 : Element::uint32}};
}

}  // namespace tutti::test
