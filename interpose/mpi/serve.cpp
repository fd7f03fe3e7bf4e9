#include "mpi/serve.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/text.hpp"
#include "mpi/datatypes.hpp"
#include "mpi/flights.hpp"
#include "mpi/gpu.hpp"
#include "mpi/registry.hpp"
#include "mpi/repeat.hpp"
#include "mpi/verify.hpp"
#include "runtime/floating_point.hpp"
#include "tutti.h"

namespace tutti::mpi {
namespace {

// None of these is ever destroyed: the native MPI calls back into them until it has wholly ended.
Job* job = nullptr;
Context* context = nullptr;
/// The registry, from Init to Finalize, unless all calls go to the native MPI.
Registry* serving = nullptr;
/// Calls are checked or watched.
bool takes_care = false;
bool is_timing = false;
CallCounter passed;
double loading_seconds = 0;

void count_passed() {
  passed.add_one(job == nullptr || job->is_threaded);
  last_label = &native_label;
}

int decline(std::string_view name, PassOn pass_on, std::string_view reason) {
  const std::uint64_t start = is_timing ? ticks() : 0;
  const int code = pass_on.call(pass_on.context);
  count_passed();
  if (is_timing) {
    const std::uint64_t end = ticks();
    context->statistics().counter_of_passed(name, reason).add(0, end - start);
    context->keep_report_fresh(end);
  }
  return code;
}

[[gnu::noinline]] int serve_unknown(Communicator& view, const Arguments& arguments,
                                    PassOn pass_on) {
  if (context->settings().verify) {
    verify_arguments(view, arguments, nullptr);
  }
  return pass_unknown(view, arguments.collective, CallForm::blocking, pass_on);
}

[[gnu::noinline]] Outcome run_with_care(Communicator& view, const Arguments& arguments,
                                        const PlannedCall& planned, PassOn pass_on) {
  const Settings& settings = context->settings();
  // The native collectives have no time-out, but they cannot wait for a rank that has arrived.
  if (settings.timeout_seconds > 0 && view.team().size() > 1 &&
      (settings.verify || planned.decision->is_native())) {
    MPI_Request arrival = MPI_REQUEST_NULL;
    require_success(PMPI_Ibarrier(arguments.comm, &arrival), "MPI_Ibarrier");
    view.team().await_before(planned, [&] { return test(arrival); });
  }
  if (!settings.verify) {
    return view.run(planned);
  }
  verify_arguments(view, arguments, &planned);
  return run_and_verify(view, planned, pass_on);
}

[[gnu::always_inline]] inline int serve_planned(Communicator& view, const Arguments& arguments,
                                                PlannedCall& planned, PassOn pass_on,
                                                std::uint64_t start) {
  const Decision* decision = planned.decision;
  Team& team = view.team();
  const std::uint64_t ready = is_timing ? ticks() : 0;
  int code = MPI_SUCCESS;
  Outcome outcome{};
  if (Contest& contest = team.contest_of(planned); !contest.count_if_plain(planned.call)) {
    const Contest::Result result =
        contest.run(team, planned, [&] { code = pass_on.call(pass_on.context); });
    outcome = result.outcome;
    decision = result.decision;
  } else {
    outcome = takes_care ? run_with_care(view, arguments, planned, pass_on) : view.run(planned);
    code = outcome == Outcome::native ? pass_on.call(pass_on.context) : code;
  }
  if (outcome == Outcome::native) {
    count_passed();
  } else {
    context->count_served();
    last_label = decision->label;
  }
  if (is_timing) {
    const std::uint64_t end = ticks();
    decision->counter->add(planned.call.bytes, end - start);
    team.note_duration(planned, end - ready);
    context->keep_report_fresh(end);
    view.keep_up(planned.call);
    context->statistics().add_overhead(ready - start + ticks() - end);
  } else {
    view.keep_up(planned.call);
  }
  return outcome == Outcome::truncated ? raise_error(arguments.comm, MPI_ERR_TRUNCATE) : code;
}

[[gnu::always_inline]] inline int serve_on(Communicator& view, const Arguments& arguments,
                                           PassOn pass_on, std::uint64_t start) {
  Prepared* prepared = view.prepare(arguments, true);
  if (prepared == nullptr) {
    return serve_unknown(view, arguments, pass_on);
  }
  if (const int error = view.vet(arguments, *prepared); error != MPI_SUCCESS) {
    view.team().contest_of(prepared->planned).refuse(view.team(), prepared->planned);
    const auto raise = [&] { return raise_error(arguments.comm, error); };
    return decline(name_of(arguments.collective), PassOn::to(raise), "aliased buffers");
  }
  return serve_planned(view, arguments, prepared->planned, pass_on, start);
}

int serve_on(Communicator& view, const EdgeArguments& arguments, PassOn pass_on,
             std::uint64_t start) {
  PlannedCall* planned = view.prepare_edges(arguments);
  return planned != nullptr ? serve_planned(view, arguments, *planned, pass_on, start)
                            : serve_unknown(view, arguments, pass_on);
}

template <typename Described>
[[gnu::noinline]] int look_up_and_serve(const Described& arguments, PassOn pass_on,
                                        std::uint64_t start) {
  std::string_view reason;
  // A reduction that went to the native MPI might come out with other bits.
  const bool may_wait = all_hear_from_all(arguments.collective) || reduces(arguments.collective);
  Communicator* view = find_view(arguments.comm, may_wait, reason);
  return view != nullptr ? serve_on(*view, arguments, pass_on, start)
                         : decline(name_of(arguments.collective), pass_on, reason);
}

template <typename Described>
[[gnu::always_inline]] inline int serve_blocking(const Described& arguments, PassOn pass_on) {
  return or_abort("a collective", [&] {
    const std::uint64_t start = is_timing ? ticks() : 0;
    Communicator* view = serving != nullptr ? serving->find_quickly(arguments.comm) : nullptr;
    return view != nullptr ? serve_on(*view, arguments, pass_on, start)
                           : look_up_and_serve(arguments, pass_on, start);
  });
}

/// The back end lies in PREFIX/LIBDIR/tutti.
std::string installation_prefix() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&installation_prefix), &info);
  std::filesystem::path folder = std::filesystem::path{info.dli_fname}.parent_path().parent_path();
  for ([[maybe_unused]] const auto& level : std::filesystem::path{TUTTI_LIBDIR}) {
    folder = folder.parent_path();
  }
  return folder;
}

/// Ours is the first attribute on MPI_COMM_SELF, so Finalize deletes it after the program's own,
/// whose callbacks may still make collective calls.
int on_finalize(MPI_Comm /*comm*/, int /*key*/, void* /*value*/, void* /*extra*/) noexcept {
  return or_abort("MPI_Finalize", [] {
    repeating = nullptr;
    const DefaultFloatingPoint environment;
    if (std::exchange(serving, nullptr) != nullptr) {
      all_flights->stop();
      stop_datatypes();
    }
    context->finish();
    if (all_flights != nullptr) {
      all_flights->end();
    }
    if (std::exchange(is_timing, false)) {
      Statistics& statistics = context->statistics();
      statistics.add_overhead(
          static_cast<std::uint64_t>(loading_seconds / statistics.seconds_per_tick()));
      if (const RunReport report = job->merge(context->report()); job->own_index() == 0) {
        context->deliver_report(report);
      }
    }
    job->close();
    return MPI_SUCCESS;
  });
}

int force_on(Communicator& view, const char* choices) {
  std::optional<Forced> forced;
  std::string fault = "the text is null";
  try {
    forced = choices != nullptr ? std::optional{parse_forced(choices)} : std::nullopt;
  } catch (const InputError& error) {
    fault = error.what();
  }
  const std::size_t hash = forced ? std::hash<std::string_view>{}(choices) : 0;
  CommBootstrap members = view.bootstrap();
  if (std::ranges::count(all_gather(members, hash), hash) != view.team().size()) {
    fault = "the text differs between ranks";
  } else if (forced) {
    view.force(*forced);
    return TUTTI_SUCCESS;
  }
  if (view.team().rank() == 0) {
    warn("tutti_force_algorithm: " + fault);
  }
  return TUTTI_ERROR_ARGUMENT;
}

}  // namespace

// Link-time optimisation would otherwise copy the whole back end into each entry point.
[[gnu::noinline]] int serve(const Arguments& arguments, PassOn pass_on) noexcept {
  return serve_blocking(arguments, pass_on);
}

[[gnu::noinline]] int serve(const EdgeArguments& arguments, PassOn pass_on) noexcept {
  return serve_blocking(arguments, pass_on);
}

int pass_unserved(std::string_view name, PassOn pass_on, std::string_view reason) noexcept {
  return or_abort("a collective", [&] { return decline(name, pass_on, reason); });
}

int pass_unknown(Communicator& view, Collective collective, CallForm form, PassOn pass_on) {
  int code = MPI_SUCCESS;
  view.team().pass_unknown(collective, [&] {
    code = decline(name_of(collective, form), pass_on,
                   "arguments that are invalid or unknown to Tutti");
    return code == MPI_SUCCESS;
  });
  return code;
}

Communicator* find_view(MPI_Comm comm, bool may_wait, std::string_view& reason) {
  if (serving == nullptr) {
    reason = context != nullptr ? context->agreed().stand_aside_reason : reason;
    return nullptr;
  }
  Communicator* view = serving->find_quickly(comm);
  return view != nullptr ? view : serving->find(comm, may_wait, reason);
}

void communicator_made(MPI_Comm parent, MPI_Comm made) noexcept {
  if (serving != nullptr) {
    const std::uint64_t start = is_timing ? ticks() : 0;
    or_abort("making a communicator", [&] { serving->enter(parent, made); });
    if (is_timing) {
      context->statistics().add_overhead(ticks() - start);
    }
  }
}

void before_init() noexcept { or_abort("MPI_Init", prepare_fabric_environment); }

void note_loading(double seconds) noexcept { loading_seconds = seconds; }

void start(std::uint64_t roll_call_ticks) noexcept {
  or_abort("MPI_Init", [&] {
    const DefaultFloatingPoint environment;
    // NOLINTBEGIN(bugprone-unhandled-exception-at-new): or_abort handles it.
    job = new Job;
    context = new Context{*job, agree(*job, {tutti_variables(environ), find_whereabouts(),
                                             installation_prefix(), may_get_gpu_buffers})};
    is_timing = context->is_reporting();
    int key = MPI_KEYVAL_INVALID;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr);
    require_success(PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr), "MPI_Comm_set_attr");
    if (context->agreed().stand_aside_reason.empty()) {
      takes_care = context->settings().verify || context->settings().timeout_seconds > 0;
      start_datatypes();
      serving = new Registry{*context, *job};
      all_flights = new Flights{*context};
      repeating = takes_care || is_timing ? nullptr : serving;
    }
    context->statistics().add_overhead(ticks() - roll_call_ticks);
    // NOLINTEND(bugprone-unhandled-exception-at-new)
  });
}

std::uint64_t calls_served() noexcept {
  return context != nullptr ? context->statistics().served.value() : 0;
}

std::uint64_t calls_passed() noexcept { return passed.value(); }

const char* last_algorithm() noexcept { return last_label->algorithm; }
const char* last_parameters() noexcept { return last_label->parameters; }
const char* last_transport() noexcept { return last_label->transport; }

int force_algorithm(MPI_Comm comm, const char* choices) noexcept {
  return or_abort("tutti_force_algorithm", [&] {
    std::string_view reason;
    Communicator* view = serving != nullptr ? serving->find(comm, true, reason) : nullptr;
    return view != nullptr ? force_on(*view, choices) : TUTTI_ERROR_INACTIVE;
  });
}

}  // namespace tutti::mpi
