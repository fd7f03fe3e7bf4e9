// The shortest way from an entry point to a team's slots. It is compiled into each entry point, so
// the arguments stay in registers.
#pragma once

#include "mpi/registry.hpp"

namespace tutti::mpi {

/// What this thread's last call ran.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local const Label* last_label =
    &no_label;

/// The registry, while calls are served and neither timed, checked nor watched.
inline Registry* repeating = nullptr;

/// False if the call is for `serve`.
[[gnu::always_inline]] inline bool serve_repeated(const Arguments& arguments) noexcept {
  Communicator* view = repeating != nullptr ? repeating->find_quickly(arguments.comm) : nullptr;
  const PlannedCall* planned = view != nullptr ? view->repeated(arguments) : nullptr;
  if (planned == nullptr) {
    return false;
  }
  or_abort("a collective", [&] {
    view->team().run(*planned);
    view->team().context().count_served();
  });
  last_label = planned->decision->label;
  return true;
}

MPI_Request start_again(Communicator& view, const Prepared& prepared) noexcept;

/// The same for a non-blocking call.
[[gnu::always_inline]] inline bool start_repeated(const Arguments& arguments,
                                                  MPI_Request* request) noexcept {
  Communicator* view = repeating != nullptr ? repeating->find_quickly(arguments.comm) : nullptr;
  Prepared* prepared =
      view != nullptr && request != nullptr ? view->repeated_in_flight(arguments) : nullptr;
  if (prepared != nullptr) {
    *request = start_again(*view, *prepared);
  }
  return prepared != nullptr;
}

}  // namespace tutti::mpi
