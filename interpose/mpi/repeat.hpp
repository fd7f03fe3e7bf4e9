// The shortest way from an entry point to the short-message exchange. It is compiled into each
// entry point, so the arguments stay in registers.
#pragma once

#include "mpi/registry.hpp"

namespace tutti::mpi {

/// The registry, while calls are served and neither timed, checked nor watched.
inline Registry* repeating = nullptr;

/// False if the call is for `serve`. A repeated call allocates nothing, and so cannot fail.
[[gnu::always_inline]] inline bool serve_repeated(const Arguments& arguments) noexcept {
  Communicator* view = repeating != nullptr ? repeating->find_quickly(arguments.comm) : nullptr;
  return view != nullptr && view->repeat(arguments);
}

}  // namespace tutti::mpi
