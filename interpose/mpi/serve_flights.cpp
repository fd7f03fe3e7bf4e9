// The non-blocking and persistent forms of all collectives. Nothing here waits for another rank.
#include "mpi/process.hpp"
#include "mpi/serve.hpp"

namespace tutti::mpi {
namespace {

/// Ends a call that went to the native MPI, whose request is in `*request`. The program gets
/// Tutti's handle instead if a race or a check has to see the call complete.
[[gnu::noinline]] int after_passing(RequestHandle& handle, int error, MPI_Request* request) {
  if (error != MPI_SUCCESS || !handle.must_see_native_complete()) {
    process.requests->give_back(handle);
    return error;
  }
  handle.follow_native(std::exchange(*request, handle.handle()));
  if (!handle.is_persistent()) {
    handle.start();
  }
  return MPI_SUCCESS;
}

[[gnu::flatten]] int serve_flight(Communicator& communicator, const Arguments& arguments,
                                  MPI_Request* request, NativeCall call_native) {
  Team& team = communicator.team();
  communicator.describe_for(arguments.collective);
  RequestHandle& handle = process.requests->take();
  BoundCall* bound = handle.bind(communicator, arguments);
  if (bound != nullptr && bound->is_aliased(arguments.collective, team.rank())) [[unlikely]] {
    if (const int error = refuse_aliased(arguments, communicator.comm()); error != MPI_SUCCESS) {
      process.requests->give_back(handle);
      return error;
    }
  }
  FlightCheck* check =
      team.context().settings().verify ? &handle.add_check(arguments, bound) : nullptr;
  if (bound == nullptr) [[unlikely]] {
    return after_passing(handle, pass_unknown(team, arguments, call_native), request);
  }
  if (!handle.open(arguments)) {
    return after_passing(handle, pass_on(call_native), request);
  }
  if (check != nullptr && check->move_to_copies(*bound)) [[unlikely]] {
    require_success(call_native(), "own collective");
    handle.follow_native(*request);
  }
  *request = handle.handle();
  last_label = bound->decision().label;
  if (!handle.is_persistent()) {
    process.requests->start(handle);
  }
  return MPI_SUCCESS;
}

}  // namespace

int serve(const Arguments& arguments, MPI_Comm comm, MPI_Request* request,
          NativeCall call_native) noexcept {
  return or_abort("a collective", [&] {
    std::string_view reason = "invalid arguments";
    Communicator* communicator =
        request != nullptr ? find_communicator(comm, false, reason) : nullptr;
    return communicator != nullptr ? serve_flight(*communicator, arguments, request, call_native)
                                   : pass_unseen(Unseen::of(arguments), call_native, reason);
  });
}

}  // namespace tutti::mpi
