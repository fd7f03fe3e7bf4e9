#include "mpi/session.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/text.hpp"
#include "mpi/datatypes.hpp"
#include "mpi/gpu.hpp"
#include "mpi/process.hpp"
#include "runtime/floating_point.hpp"
#include "tutti.h"

namespace tutti::mpi {
namespace {

Job* job = nullptr;
double loading_seconds = 0;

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
    const DefaultFloatingPoint environment;
    Context& context = *process.context;
    const bool was_timing = std::exchange(process.is_timing, false);
    context.stop_watching();
    const bool was_serving = std::exchange(process.is_serving, false);
    if (was_serving) {
      process.requests->stop();
      stop_datatypes();
    }
    context.finish();
    if (was_serving) {
      process.requests->end();
    }
    if (was_timing) {
      if (const Profile profile = job->merge(context.profile()); job->own_index() == 0) {
        context.deliver_report(profile);
      }
    }
    job->close();
    return MPI_SUCCESS;
  });
}

int force_on(Communicator& communicator, const char* choices) {
  std::optional<Forced> forced;
  std::string fault = "the text is null";
  try {
    forced = choices != nullptr ? std::optional{parse_forced(choices)} : std::nullopt;
  } catch (const InputError& error) {
    fault = error.what();
  }
  const std::uint64_t hash = forced ? std::hash<std::string_view>{}(choices) : 0;
  std::vector<std::uint64_t> hashes(static_cast<std::size_t>(communicator.team().size()));
  require_success(
      PMPI_Allgather(&hash, 1, MPI_UINT64_T, hashes.data(), 1, MPI_UINT64_T, communicator.comm()),
      "MPI_Allgather");
  if (std::ranges::count(hashes, hash) != std::ssize(hashes)) {
    fault = "the text differs between ranks";
  } else if (forced) {
    communicator.team().force(*forced);
    return TUTTI_SUCCESS;
  }
  if (communicator.team().rank() == 0) {
    warn("tutti_force_algorithm: " + fault);
  }
  return TUTTI_ERROR_ARGUMENT;
}

}  // namespace

void communicator_made(MPI_Comm parent, MPI_Comm made) noexcept {
  if (process.is_serving) {
    const Context::Overhead overhead{*process.context};
    or_abort("making a communicator", [&] { process.registry->enter(parent, made); });
  }
}

void before_init() noexcept { or_abort("MPI_Init", prepare_fabric_environment); }

void note_loading(double seconds) noexcept { loading_seconds = seconds; }

void start(std::int64_t roll_call_start_nanoseconds) noexcept {
  or_abort("MPI_Init", [&] {
    const DefaultFloatingPoint environment;
    // NOLINTBEGIN(bugprone-unhandled-exception-at-new): or_abort handles it.
    job = new Job;
    Context& context =
        *(process.context =
              new Context{*job, real_system(),
                          agree(*job, {tutti_variables(environ), find_whereabouts(),
                                       installation_prefix(), may_get_gpu_buffers, find_caches})});
    job->does_engine_yield = context.engine().is_oversubscribed();
    int key = MPI_KEYVAL_INVALID;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr);
    require_success(PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr), "MPI_Comm_set_attr");
    if (context.agreed().stand_aside_reason.empty()) {
      process.takes_care = context.settings().verify || context.settings().timeout_seconds > 0;
      start_datatypes();
      process.registry = new Registry{context, *job};
      process.requests = new Requests{context};
      process.is_serving = true;
      job->team_namer = [](std::uint64_t team) { return process.registry->name_of_team(team); };
    }
    // NOLINTEND(bugprone-unhandled-exception-at-new)
    context.statistics().add_overhead(static_cast<std::int64_t>(loading_seconds * 1e9) +
                                      context.now_nanoseconds() - roll_call_start_nanoseconds);
    context.start_watching();
    process.is_timing = context.is_reporting();
  });
}

std::uint64_t calls_served() noexcept {
  return process.context != nullptr ? process.context->statistics().served.value() : 0;
}

std::uint64_t calls_passed() noexcept { return process.passed.value(); }

const char* last_algorithm() noexcept { return last_label->algorithm; }
const char* last_parameters() noexcept { return last_label->parameters; }
const char* last_transport() noexcept { return last_label->transport; }

int force_algorithm(MPI_Comm comm, const char* choices) noexcept {
  return or_abort("tutti_force_algorithm", [&] {
    std::string_view reason;
    Communicator* communicator = find_communicator(comm, true, reason);
    return communicator != nullptr ? force_on(*communicator, choices) : TUTTI_ERROR_INACTIVE;
  });
}

}  // namespace tutti::mpi
