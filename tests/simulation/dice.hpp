#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

namespace tutti::test {

/// It uses none of the standard distributions, which differ between libraries.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine(static_cast<std::uint32_t>(seed ^ seed >> 32)) {}

  template <typename Number>
  Number below(Number limit) {
    return static_cast<Number>(std::uint64_t{engine()} * static_cast<std::uint64_t>(limit) >> 32);
  }
  bool one_in(int count) { return below(count) == 0; }
  template <typename Value>
  Value any_of(std::initializer_list<Value> values) {
    return values.begin()[below(values.size())];
  }
  template <typename Value>
  void shuffle(std::vector<Value>& values) {
    for (std::size_t count = values.size(); count > 1; --count) {
      std::swap(values[count - 1], values[below(count)]);
    }
  }

  std::mt19937 engine;
};

}  // namespace tutti::test
