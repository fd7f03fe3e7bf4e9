#include "harness/values.hpp"

#include <algorithm>
#include <stdexcept>
#include <type_traits>
#include <vector>

namespace tutti::bench {
namespace {

/// 2^64 over the golden ratio: the top bits of its multiples never fall into a cycle.
constexpr std::uint64_t stride = 0x9e3779b97f4a7c15;

std::uint64_t start_of(std::uint64_t generation, int owner, std::size_t first) {
  std::uint64_t seed = (generation << 24U) + static_cast<std::uint64_t>(owner) + 1;
  seed = (seed ^ (seed >> 23U)) * stride;
  seed = (seed ^ (seed >> 31U)) * stride;
  return seed + first * stride;
}

template <typename Action>
auto with_type(Element element, Action&& action) {
  switch (element) {
    case Element::int8:
      return action(std::int8_t{});
    case Element::int32:
      return action(std::int32_t{});
    case Element::int64:
      return action(std::int64_t{});
    case Element::uint64:
      return action(std::uint64_t{});
    case Element::float32:
      return action(float{});
    case Element::float64:
      return action(double{});
    default:
      throw std::logic_error{"the benchmarks have no values of this element type"};
  }
}

template <typename Number>
Number combined(Op op, Number left, Number right) {
  if (op != Op::sum) {
    return op == Op::max ? std::max(left, right) : std::min(left, right);
  }
  if constexpr (std::is_integral_v<Number>) {
    return static_cast<Number>(static_cast<std::uint64_t>(left) +
                               static_cast<std::uint64_t>(right));
  } else {
    return left + right;
  }
}

}  // namespace

std::size_t Values::element_bytes() const {
  return with_type(element, [](auto number) { return sizeof number; });
}

void Values::fill(void* buffer, int owner, std::size_t first, std::size_t count) const {
  with_type(element, [=, shift = 64 - bits, step = step(),
                      state = start_of(generation, owner, first)]<typename Number>(Number) mutable {
    auto* numbers = static_cast<Number*>(buffer);
    for (std::size_t index = 0; index < count; ++index, state += stride) {
      numbers[index * step] = static_cast<Number>(static_cast<std::int64_t>(state >> shift));
    }
  });
}

bool Values::match(const void* buffer, int owner, int owner_count, std::size_t first,
                   std::size_t count) const {
  return with_type(element, [&]<typename Number>(Number) {
    // Small pieces leave the caches to the buffers that are being timed.
    const std::size_t piece = std::min<std::size_t>(count, 512);
    std::vector<Number> expected(piece);
    std::vector<Number> operand(piece);
    Values dense = *this;
    dense.is_strided = false;
    for (std::size_t done = 0; done < count; done += piece) {
      const std::size_t length = std::min(piece, count - done);
      dense.fill(expected.data(), owner, first + done, length);
      for (int other = owner + 1; other < owner + owner_count; ++other) {
        dense.fill(operand.data(), other, first + done, length);
        for (std::size_t index = 0; index < length; ++index) {
          expected[index] = combined(op, expected[index], operand[index]);
        }
      }
      for (std::size_t index = 0; index < length; ++index) {
        if (expected[index] != static_cast<const Number*>(buffer)[(done + index) * step()]) {
          return false;
        }
      }
    }
    return true;
  });
}

}  // namespace tutti::bench
