// The blocking forms of Alltoallw and the neighbourhood collectives.
#include "mpi/repeat.hpp"
#include "mpi/verify.hpp"

namespace tutti::mpi {
namespace {

int serve_edges(Communicator& view, const EdgeArguments& arguments, PassOn pass_on) {
  Context& context = view.team().context();
  const std::uint64_t start = context.is_reporting() ? ticks() : 0;
  const PlannedCall* planned = view.prepare_edges(arguments);
  if (context.settings().verify) {
    verify_arguments(view, arguments, planned);
  }
  if (planned == nullptr) {
    return pass_unknown(view, arguments.collective, CallForm::blocking, pass_on);
  }
  const Decision& decision = *planned->decision;
  const Outcome outcome =
      context.settings().verify ? run_and_verify(view, *planned, pass_on) : view.run(*planned);
  if (outcome == Outcome::native) {
    return pass_unserved(
        name_of(arguments.collective), pass_on,
        decision.counter != nullptr ? std::string_view{decision.counter->row.reason} : "");
  }
  context.count_served();
  last_label = decision.label;
  if (decision.counter != nullptr) {
    const std::uint64_t end = ticks();
    decision.counter->add(planned->call.bytes, end - start);
    context.keep_report_fresh(end);
  }
  if (outcome == Outcome::truncated) {
    PMPI_Comm_call_errhandler(arguments.comm, MPI_ERR_TRUNCATE);
    return MPI_ERR_TRUNCATE;
  }
  return MPI_SUCCESS;
}

}  // namespace

[[gnu::noinline]] int serve(const EdgeArguments& arguments, PassOn pass_on) noexcept {
  return or_abort("a collective", [&] {
    std::string_view reason;
    Communicator* view = find_view(arguments.comm, all_hear_from_all(arguments.collective), reason);
    return view != nullptr ? serve_edges(*view, arguments, pass_on)
                           : pass_unserved(name_of(arguments.collective), pass_on, reason);
  });
}

}  // namespace tutti::mpi
