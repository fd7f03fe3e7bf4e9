#pragma once

#include <cstring>
#include <type_traits>

#include "items.hpp"

namespace suite {

template <typename T>
T load(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

/// An item that is a whole `T`. The caller adds its name and handles.
template <typename T, T (*make)(std::uint64_t), T (*fold)(T, T)>
Item typed_item() {
  static_assert(sizeof(T) <= largest_item_bytes);
  return {.extent = sizeof(T),
          .make =
              [](std::uint64_t random, void* value) {
                const T made = make(random);
                std::memcpy(value, &made, sizeof made);
              },
          .fold =
              [](void* left, const void* right) {
                const T folded = fold(load<T>(left), load<T>(right));
                std::memcpy(left, &folded, sizeof folded);
              },
          .equal =
              [](const void* left, const void* right) {
                // What fills an untouched buffer is no valid bool.
                using Value = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;
                return load<Value>(left) == load<Value>(right);
              },
          .fields = {{0, sizeof(T)}}};
}

}  // namespace suite
