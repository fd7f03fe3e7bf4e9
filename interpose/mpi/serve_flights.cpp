// The non-blocking and persistent forms of all collectives. Nothing here waits for another rank.
#include "mpi/flights.hpp"
#include "mpi/repeat.hpp"
#include "mpi/verify.hpp"

namespace tutti::mpi {
namespace {

/// The row of the blocking call, under this form's name.
RowCounter* counter_of_form(Context& context, const PlannedCall& planned, CallForm form) {
  const RowCounter* blocking = planned.decision->counter;
  return blocking != nullptr
             ? &context.statistics().counter_like(*blocking, name_of(planned.call.collective, form))
             : nullptr;
}

/// Why all members leave the call to the native MPI; none if they serve it.
std::optional<std::string_view> reason_to_pass(const Team& team, const PlannedCall& planned,
                                               CallForm form) {
  if (const Decision& decision = *planned.decision; decision.is_native()) {
    return decision.counter != nullptr ? std::string_view{decision.counter->row.reason} : "";
  }
  const bool is_forced =
      team.planner()->forced()[index_of(planned.call.collective, form)].has_value();
  const std::string_view reason = is_forced ? "forced" : all_flights->objection_to(planned, team);
  if (reason.empty()) {
    return std::nullopt;
  }
  if (planned.demand.order == Order::tree) {
    team.context().complain(std::string{name_of(planned.call.collective, form)}
                                .append(" is not bound by TUTTI_REPRODUCIBLE: ")
                                .append(reason),
                            team.rank() == 0);
  }
  return reason;
}

/// `planned` is null if the arguments are for the native MPI to judge.
[[gnu::noinline]] int pass_flight(Communicator& view, Collective collective,
                                  const PlannedCall* planned, CallForm form, PassOn pass_on,
                                  std::string_view reason) {
  if (planned == nullptr) {
    return pass_unknown(view, collective, form, pass_on);
  }
  view.team().pass(*planned, form);
  return pass_unserved(name_of(collective, form), pass_on, reason);
}

int launch(Flight& flight, Communicator& view, const PlannedCall* planned, CallForm form,
           MPI_Request* request) {
  flight.open(view, planned, form);
  flight.counter = nullptr;
  if (planned != nullptr) {
    flight.counter = counter_of_form(view.team().context(), *planned, form);
    last_label = planned->decision->label;
  }
  *request = flight.handle();
  if (form == CallForm::nonblocking) {
    all_flights->start(flight);
  }
  return MPI_SUCCESS;
}

/// The native call runs under the flight's handle, so that its escort sees it complete.
int pass_escorted(Flight& flight, Communicator& view, Collective collective,
                  const PlannedCall* planned, CallForm form, MPI_Request* request, PassOn pass_on,
                  std::string_view reason) {
  const int error = pass_flight(view, collective, planned, form, pass_on, reason);
  if (error == MPI_SUCCESS && flight.escort) {
    flight.escort->follow(*request);
    return launch(flight, view, nullptr, form, request);
  }
  all_flights->give_back(flight);
  return error;
}

/// Serves the call or passes it on. `planned` is null or the communicator's, and `kept` gives the
/// flight's own.
template <typename Kept>
int dispatch(Flight& flight, Communicator& view, Collective collective, PlannedCall* planned,
             Kept kept, CallForm form, MPI_Request* request, PassOn pass_on) {
  Team& team = view.team();
  auto reason = planned != nullptr ? reason_to_pass(team, *planned, form) : "";
  if (team.context().settings().verify) [[unlikely]] {
    auto check = std::make_unique<FlightCheck>(view, collective, form, planned);
    const PlannedCall* copy = reason ? nullptr : &check->serve(team, kept(), pass_on, request);
    flight.escort = std::move(check);
    return reason
               ? pass_escorted(flight, view, collective, planned, form, request, pass_on, *reason)
               : launch(flight, view, copy, form, request);
  }
  if (form == CallForm::nonblocking && !reason) {
    if (Contest& contest = team.contest_of(*planned, form);
        !contest.count_if_plain(planned->call)) {
      Contest::Start start = contest.start(team, *planned);
      flight.escort = start.lap ? std::make_unique<Escort>(std::move(start.lap)) : nullptr;
      reason = start.is_native ? std::optional{raced_reason} : std::nullopt;
    }
  }
  const int error =
      reason ? pass_escorted(flight, view, collective, planned, form, request, pass_on, *reason)
             : launch(flight, view, &kept(), form, request);
  view.drop_void_plans();
  return error;
}

int serve_flight(Communicator& view, const Arguments& arguments, CallForm form,
                 MPI_Request* request, PassOn pass_on) {
  Team& team = view.team();
  Prepared* prepared = request != nullptr ? view.prepare(arguments) : nullptr;
  PlannedCall* planned = prepared != nullptr ? &prepared->planned : nullptr;
  if (const int error = prepared != nullptr ? view.vet(arguments, *prepared) : MPI_SUCCESS;
      error != MPI_SUCCESS) {
    if (form == CallForm::nonblocking && !reason_to_pass(team, *planned, form)) {
      team.contest_of(*planned, form).refuse(team, *planned);
      view.drop_void_plans();
    }
    const auto raise = [&] { return raise_error(arguments.comm, error); };
    return pass_unserved(name_of(arguments.collective, form), PassOn::to(raise), "aliased buffers");
  }
  Flight& flight = all_flights->take();
  const auto kept = [&]() -> const PlannedCall& {
    if (form == CallForm::nonblocking && prepared->flight_key == 0) {
      static std::atomic<std::uint64_t> keys_given = 0;
      prepared->flight_key = ++keys_given;
    }
    const PlannedCall& copy = flight.keep(*prepared, team.size());
    flight.keep_op(arguments);
    return copy;
  };
  return dispatch(flight, view, arguments.collective, planned, kept, form, request, pass_on);
}

int serve_flight(Communicator& view, const EdgeArguments& arguments, CallForm form,
                 MPI_Request* request, PassOn pass_on) {
  Flight& flight = all_flights->take();
  PlannedCall* planned =
      request != nullptr ? view.prepare_edges(arguments, &flight.edge_call()) : nullptr;
  const auto kept = [&]() -> const PlannedCall& { return *planned; };
  return dispatch(flight, view, arguments.collective, planned, kept, form, request, pass_on);
}

template <typename Described>
int find_and_serve(const Described& arguments, CallForm form, MPI_Request* request,
                   PassOn pass_on) {
  return or_abort("a collective", [&] {
    std::string_view reason;
    Communicator* view = find_view(arguments.comm, false, reason);
    return view != nullptr ? serve_flight(*view, arguments, form, request, pass_on)
                           : pass_unserved(name_of(arguments.collective, form), pass_on, reason);
  });
}

}  // namespace

[[gnu::flatten]] MPI_Request start_again(Communicator& view, const Prepared& prepared) noexcept {
  return or_abort("a collective", [&] {
    Flight& flight = all_flights->take();
    flight.open(view, &flight.keep_again(prepared, view.team().size()), CallForm::nonblocking);
    all_flights->start(flight);
    return flight.handle();
  });
}

[[gnu::noinline]] int serve(const Arguments& arguments, CallForm form, MPI_Request* request,
                            PassOn pass_on) noexcept {
  return find_and_serve(arguments, form, request, pass_on);
}

[[gnu::noinline]] int serve(const EdgeArguments& arguments, CallForm form, MPI_Request* request,
                            PassOn pass_on) noexcept {
  return find_and_serve(arguments, form, request, pass_on);
}

}  // namespace tutti::mpi
