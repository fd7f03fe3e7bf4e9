// The rarer ways of a blocking call, and those of passing a call on.
#include "mpi/serve.hpp"

#include "mpi/aliasing.hpp"
#include "mpi/verify.hpp"

namespace tutti::mpi {

Team::Result run_with_care(Communicator& communicator, const BoundCall& bound,
                           NativeCall call_native) {
  Team& team = communicator.team();
  const Settings& settings = team.context().settings();
  // The native collectives have no time-out, but they cannot wait for a rank that has arrived.
  if (settings.timeout_seconds > 0 && team.size() > 1 &&
      (settings.verify || bound.decision().is_native())) {
    MPI_Request arrival = MPI_REQUEST_NULL;
    require_success(PMPI_Ibarrier(communicator.comm(), &arrival), "MPI_Ibarrier");
    team.await_before(bound, [&] { return test(arrival); });
  }
  if (!settings.verify) {
    return team.run(bound, call_native);
  }
  ArgumentCheck{communicator, bound.call.collective, CallForm::blocking, &bound}.wait();
  return run_and_verify(communicator, bound, call_native);
}

int serve_unknown(Communicator& communicator, const Arguments& arguments, NativeCall call_native) {
  if (communicator.team().context().settings().verify) {
    ArgumentCheck{communicator, arguments.collective, CallForm::blocking, nullptr}.wait();
  }
  return pass_unknown(communicator.team(), arguments, call_native);
}

int stage_and_serve(Communicator& communicator, MPI_Comm comm, Arguments arguments,
                    NativeCall call_native) {
  const Staging staging{arguments, communicator.team()};
  return serve_on(communicator, comm, arguments, call_native, &staging);
}

[[gnu::noinline]] int pass_on(NativeCall call_native) {
  const int error = call_native();
  count_passed();
  return error;
}

int pass_unseen(Unseen call, NativeCall call_native, std::string_view reason) noexcept {
  return or_abort("a collective", [&] {
    if (process.is_timing) {
      const bool do_ranks_meet = call.form == CallForm::blocking &&
                                 all_hear_from_all(call.collective) &&
                                 !has_uneven_blocks(call.collective) &&
                                 (call.count > 0 || call.collective == Collective::barrier);
      current_call.note(
          process.context->statistics().counter_of_passed(name_of(call.collective, call.form),
                                                          reason),
          0, do_ranks_meet ? Meeting{static_cast<std::uint64_t>(call.count), 1} : Meeting{});
    }
    return pass_on(call_native);
  });
}

[[gnu::noinline]] int pass_unknown(Team& team, const Arguments& arguments, NativeCall call_native) {
  const auto pass = [&] {
    return pass_unseen(Unseen::of(arguments), call_native,
                       "arguments that are invalid or unknown to Tutti");
  };
  return team.run_unknown(arguments.collective, NativeCall::to(pass));
}

[[gnu::noinline]] int refuse_aliased(const Arguments& arguments, MPI_Comm comm) {
  const int error = error_for_aliasing(arguments);
  const auto raise = [&] { return raise_error(comm, error); };
  return error == MPI_SUCCESS
             ? error
             : pass_unseen(Unseen::of(arguments), NativeCall::to(raise), "aliased buffers");
}

}  // namespace tutti::mpi
