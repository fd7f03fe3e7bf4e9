// What the entry points of every language binding ask of the back end. Each function returns an MPI
// error code.
#pragma once

#include <mpi.h>

#include "mpi/process.hpp"
#include "mpi/staging.hpp"

namespace tutti::mpi {

/// What a report needs of a call whose handles Tutti does not look at.
struct Unseen {
  Collective collective;
  CallForm form;
  std::int64_t count = 0;

  static Unseen of(const Arguments& arguments) {
    return {arguments.collective, arguments.form, arguments.receive.count};
  }
};

/// The reason lasts.
int pass_unseen(Unseen call, NativeCall call_native, std::string_view reason) noexcept;
int pass_on(NativeCall call_native);
/// Has the native MPI judge a call that the team could not bind.
int pass_unknown(Team& team, const Arguments& arguments, NativeCall call_native);
/// The native MPI's error for a call whose buffers are aliased, which has been raised; or else
/// MPI_SUCCESS. As in MPI, a call that is refused does not count.
int refuse_aliased(const Arguments& arguments, MPI_Comm comm);

// The rarer ways of a blocking call.
int serve_unknown(Communicator& communicator, const Arguments& arguments, NativeCall call_native);
int stage_and_serve(Communicator& communicator, MPI_Comm comm, Arguments arguments,
                    NativeCall call_native);
Team::Result run_with_care(Communicator& communicator, const BoundCall& bound,
                           NativeCall call_native);

/// Compiled into each entry point, as `Team::bind` is. `staging` is null unless the arguments have
/// been changed to its buffers.
[[gnu::always_inline]] inline int serve_on(Communicator& communicator, MPI_Comm comm,
                                           const Arguments& arguments, NativeCall call_native,
                                           const Staging* staging) {
  Team& team = communicator.team();
  communicator.describe_for(arguments.collective);
  const BoundCall* bound = team.bind(arguments);
  if (bound == nullptr) [[unlikely]] {
    return serve_unknown(communicator, Arguments{arguments}, call_native);
  }
  if (bound->is_aliased(arguments.collective, team.rank())) [[unlikely]] {
    if (const int error = refuse_aliased(Arguments{arguments}, comm); error != MPI_SUCCESS) {
      return error;
    }
  }
  const Team::Result result = process.takes_care ? run_with_care(communicator, *bound, call_native)
                                                 : team.run(*bound, call_native);
  if (result.outcome == Outcome::native) {
    count_passed();
    return result.native_error;
  }
  last_label = result.label;
  if (staging != nullptr) {
    staging->deliver();
  }
  return result.outcome == Outcome::truncated ? raise_error(comm, MPI_ERR_TRUNCATE) : MPI_SUCCESS;
}

/// Runs a blocking collective or passes it on.
[[gnu::always_inline]] inline int serve(const Arguments& arguments, MPI_Comm comm,
                                        NativeCall call_native) noexcept {
  return or_abort("a collective", [&] {
    const Collective collective = arguments.collective;
    std::string_view reason;
    // A reduction that went to the native MPI might come out with other bits.
    Communicator* communicator =
        find_communicator(comm, all_hear_from_all(collective) || reduces(collective), reason);
    if (communicator == nullptr) [[unlikely]] {
      return pass_unseen(Unseen::of(arguments), call_native, reason);
    }
    // A check compares the native MPI's result in the program's own buffer.
    return Staging::may_apply(arguments) && !process.takes_care &&
                   !communicator->team().has_prepared(arguments)
               ? stage_and_serve(*communicator, comm, arguments, call_native)
               : serve_on(*communicator, comm, arguments, call_native, nullptr);
  });
}

/// The same for the forms that give a request. `call_native` too leaves its own in `*request`.
int serve(const Arguments& arguments, MPI_Comm comm, MPI_Request* request,
          NativeCall call_native) noexcept;

}  // namespace tutti::mpi
