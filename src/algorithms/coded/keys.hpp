#pragma once

#include "reduce/kernels.hpp"

namespace tutti::coded {

/// Maps values one to one to unsigned keys, so that the largest key belongs to the value that the
/// MAX or MIN kernel picks. One formula serves integers and floats.
template <typename Word>
struct KeyMap {
  static constexpr Word sign = Word{1} << (8 * sizeof(Word) - 1);

  Word flips = 0;
  Word negative_flips = 0;  ///< Flipped too if the sign bit is then set. Never the sign bit itself.
  Word offset = 0;

  [[nodiscard]] Word key_of(Word value) const { return flip_if_negative(value ^ flips) + offset; }
  [[nodiscard]] Word value_of(Word key) const { return flip_if_negative(key - offset) ^ flips; }

 private:
  [[nodiscard]] Word flip_if_negative(Word word) const {
    return (word & sign) != 0 ? word ^ negative_flips : word;
  }
};

template <typename Word>
KeyMap<Word> key_map(Operation operation) {
  constexpr Word sign = KeyMap<Word>::sign;
  const bool is_max = operation.op == Op::max;
  if (is_integer(operation.element)) {
    return {.flips = is_max ? Word{0} : ~Word{0},
            .offset = is_signed_integer(operation.element) ? sign : Word{0}};
  }
  constexpr Word negative_nans = (Word{1} << (sizeof(Word) == 8 ? 52 : 23)) - 1;
  return {
      .flips = is_max ? Word{0} : sign, .negative_flips = ~sign, .offset = sign - negative_nans};
}

}  // namespace tutti::coded
