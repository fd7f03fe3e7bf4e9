#include "mpi/serve.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "common/text.hpp"
#include "mpi/datatypes.hpp"
#include "mpi/floating_point.hpp"
#include "mpi/registry.hpp"
#include "mpi/repeat.hpp"
#include "mpi/verify.hpp"
#include "tutti.h"

namespace tutti::mpi {
namespace {

// None of these is ever destroyed: the host calls back into them until it has wholly ended.
Job* job = nullptr;
Registry* registry = nullptr;
/// The registry, from Init to Finalize, unless all calls go to the host.
Registry* serving = nullptr;
/// Calls are timed, checked or watched.
bool takes_care = false;
std::atomic<std::uint64_t> passed_without_view{0};

int decline(const Arguments& arguments, PassOn pass_on, std::string_view reason) {
  passed_without_view.fetch_add(1, std::memory_order_relaxed);
  const std::uint64_t start = ticks();
  const int code = pass_on.call(pass_on.context);
  last_label = &host_label;
  if (job != nullptr && job->is_reporting()) {
    const CallRow row{std::string{name_of(arguments.collective)}, "host", "", "host",
                      std::string{reason}};
    job->ledger().tally_of(row).add(0, ticks() - start);
  }
  return code;
}

/// The host's collectives have no time-out, but they cannot wait for a rank that has arrived.
void await_arrival(Company& company) {
  MPI_Request request = MPI_REQUEST_NULL;
  require_success(PMPI_Ibarrier(company.comm(), &request), "MPI_Ibarrier");
  company.await(request);
}

[[gnu::noinline]] int serve_with_care(Communicator& view, const Arguments& arguments,
                                      const Prepared* prepared, PassOn pass_on) {
  const Settings& settings = job->settings();
  view.company().current = arguments.collective;
  if (settings.verify) {
    verify_arguments(view, arguments, prepared);
  }
  if (prepared == nullptr) {
    return decline(arguments, pass_on, "arguments that are invalid or unknown to Tutti");
  }
  const Decision& decision = *prepared->decision;
  const std::uint64_t start = decision.tally != nullptr ? ticks() : 0;
  int code = MPI_SUCCESS;
  if (decision.path == Path::host) {
    if (settings.timeout_seconds > 0) {
      await_arrival(view.company());
    }
    code = pass_on.call(pass_on.context);
  } else if (settings.verify) {
    run_and_verify(view, *prepared, pass_on);
  } else {
    view.run(*prepared);
  }
  decision.path == Path::host ? view.passed.add_one() : view.count_served();
  last_label = decision.label;
  if (decision.tally != nullptr) {
    decision.tally->add(prepared->call.bytes, ticks() - start);
  }
  return code;
}

[[gnu::always_inline]] inline int serve_on(Communicator& view, const Arguments& arguments,
                                           PassOn pass_on) {
  const Prepared* prepared = view.prepare(arguments);
  if (takes_care || prepared == nullptr || prepared->decision->path == Path::host) {
    return serve_with_care(view, arguments, prepared, pass_on);
  }
  view.count_served();
  last_label = prepared->decision->label;
  view.run(*prepared);
  return MPI_SUCCESS;
}

[[gnu::noinline]] int look_up_and_serve(const Arguments& arguments, PassOn pass_on) {
  if (serving == nullptr) {
    return decline(arguments, pass_on,
                   job != nullptr ? job->agreed().stand_aside_reason : std::string_view{});
  }
  std::string_view reason;
  Communicator* view = serving->find(arguments.comm, arguments.collective, reason);
  return view != nullptr ? serve_on(*view, arguments, pass_on)
                         : decline(arguments, pass_on, reason);
}

template <typename Action>
auto or_abort(const char* doing, Action action) noexcept {
  try {
    return action();
  } catch (const std::exception& error) {
    std::array<char, 512> message{};
    std::snprintf(message.data(), message.size(), "failed in %s: %s", doing, error.what());
    abort_job(message.data());
  }
}

/// Ours is the first attribute on MPI_COMM_SELF, so Finalize deletes it after the program's own,
/// whose callbacks may still make collective calls.
int on_finalize(MPI_Comm /*comm*/, int /*key*/, void* /*value*/, void* /*extra*/) noexcept {
  return or_abort("MPI_Finalize", [] {
    repeating = nullptr;
    const DefaultFloatingPoint environment;
    if (std::exchange(serving, nullptr) != nullptr) {
      stop_datatypes();
    }
    job->finish();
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
  if (std::ranges::count(all_gather(view.company(), hash), hash) != view.size()) {
    fault = "the text differs between ranks";
  } else if (forced) {
    view.force(*forced);
    return TUTTI_SUCCESS;
  }
  if (view.rank() == 0) {
    warn("tutti_force_algorithm: " + fault);
  }
  return TUTTI_ERROR_ARGUMENT;
}

}  // namespace

// Link-time optimisation would otherwise copy the whole back end into each entry point.
[[gnu::noinline]] int serve(const Arguments& arguments, PassOn pass_on) noexcept {
  return or_abort("a collective", [&] {
    Communicator* view = serving != nullptr ? serving->find_quickly(arguments.comm) : nullptr;
    return view != nullptr ? serve_on(*view, arguments, pass_on)
                           : look_up_and_serve(arguments, pass_on);
  });
}

int pass_unserved(const char* /*name*/, PassOn pass_on) noexcept {
  passed_without_view.fetch_add(1, std::memory_order_relaxed);
  return pass_on.call(pass_on.context);
}

void communicator_made(MPI_Comm /*parent*/, MPI_Comm /*made*/) noexcept {}

void before_init() noexcept { or_abort("MPI_Init", prepare_fabric_environment); }

void start() noexcept {
  or_abort("MPI_Init", [] {
    const DefaultFloatingPoint environment;
    job = new Job;  // NOLINT(bugprone-unhandled-exception-at-new): or_abort handles it.
    int key = MPI_KEYVAL_INVALID;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr);
    require_success(PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr), "MPI_Comm_set_attr");
    if (job->agreed().stand_aside_reason.empty()) {
      const Settings& settings = job->settings();
      takes_care = job->is_reporting() || settings.verify || settings.timeout_seconds > 0;
      start_datatypes();
      serving = registry = new Registry{*job};  // NOLINT(bugprone-unhandled-exception-at-new)
      repeating = takes_care ? nullptr : registry;
    }
  });
}

std::uint64_t calls_served() noexcept {
  return registry != nullptr ? registry->total(&Communicator::served) : 0;
}

std::uint64_t calls_passed() noexcept {
  return passed_without_view + (registry != nullptr ? registry->total(&Communicator::passed) : 0);
}

const char* last_algorithm() noexcept { return last_label->algorithm; }
const char* last_parameters() noexcept { return last_label->parameters; }
const char* last_transport() noexcept { return last_label->transport; }

int force_algorithm(MPI_Comm comm, const char* choices) noexcept {
  return or_abort("tutti_force_algorithm", [&] {
    std::string_view reason;
    Communicator* view =
        serving != nullptr ? serving->find(comm, Collective::barrier, reason) : nullptr;
    return view != nullptr ? force_on(*view, choices) : TUTTI_ERROR_INACTIVE;
  });
}

}  // namespace tutti::mpi
