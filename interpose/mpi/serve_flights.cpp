// The non-blocking and persistent forms of all collectives. Nothing here waits for another rank.
#include "mpi/flights.hpp"
#include "mpi/repeat.hpp"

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

int pass_planned(Team& team, const PlannedCall& planned, CallForm form, PassOn pass_on,
                 std::string_view reason) {
  team.pass(planned, form);
  return pass_unserved(name_of(planned.call.collective, form), pass_on, reason);
}

int launch(Flight& flight, Communicator& view, const PlannedCall& planned, CallForm form,
           MPI_Request* request) {
  flight.open(view, planned, form);
  flight.counter = counter_of_form(view.team().context(), planned, form);
  *request = flight.handle();
  if (form == CallForm::nonblocking) {
    all_flights->start(flight);
  } else {
    last_label = planned.decision->label;
  }
  return MPI_SUCCESS;
}

int serve_flight(Communicator& view, const Arguments& arguments, CallForm form,
                 MPI_Request* request, PassOn pass_on) {
  Prepared* prepared = request != nullptr ? view.prepare(arguments) : nullptr;
  if (prepared == nullptr) {
    return pass_unknown(view, arguments.collective, form, pass_on);
  }
  if (const int error = view.vet(arguments, *prepared); error != MPI_SUCCESS) {
    const auto raise = [&] { return PMPI_Comm_call_errhandler(arguments.comm, error), error; };
    return pass_unserved(name_of(arguments.collective, form), PassOn::to(raise), "aliased buffers");
  }
  const PlannedCall& planned = prepared->planned;
  if (const auto reason = reason_to_pass(view.team(), planned, form)) {
    return pass_planned(view.team(), planned, form, pass_on, *reason);
  }
  Flight& flight = all_flights->take();
  return launch(flight, view, flight.keep(planned, arguments, view.team().size()), form, request);
}

int serve_flight(Communicator& view, const EdgeArguments& arguments, CallForm form,
                 MPI_Request* request, PassOn pass_on) {
  Flight& flight = all_flights->take();
  const PlannedCall* planned =
      request != nullptr ? view.prepare_edges(arguments, &flight.edge_call()) : nullptr;
  const auto reason = planned != nullptr ? reason_to_pass(view.team(), *planned, form) : "";
  if (!reason) {
    return launch(flight, view, *planned, form, request);
  }
  const int error = planned != nullptr ? pass_planned(view.team(), *planned, form, pass_on, *reason)
                                       : pass_unknown(view, arguments.collective, form, pass_on);
  all_flights->give_back(flight);
  return error;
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

[[gnu::noinline]] int serve(const Arguments& arguments, CallForm form, MPI_Request* request,
                            PassOn pass_on) noexcept {
  return find_and_serve(arguments, form, request, pass_on);
}

[[gnu::noinline]] int serve(const EdgeArguments& arguments, CallForm form, MPI_Request* request,
                            PassOn pass_on) noexcept {
  return find_and_serve(arguments, form, request, pass_on);
}

}  // namespace tutti::mpi
