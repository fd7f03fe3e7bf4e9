#pragma once

#include <array>
#include <cstdint>
#include <tuple>

#include "back_end.h"

namespace tutti::mpi {

/// Calls a function whose arguments are ints and pointers. One that takes fewer ignores the rest.
template <std::size_t count>
int call_with_words(tutti_function function, const std::uintptr_t (&arguments)[count]) {
  return std::apply(
      [&](auto... words) {
        return reinterpret_cast<int (*)(decltype(words)...)>(function)(words...);
      },
      std::to_array(arguments));
}

}  // namespace tutti::mpi
