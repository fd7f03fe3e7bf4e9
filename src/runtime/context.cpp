#include "runtime/context.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.hpp"
#include "report/files.hpp"
#include "runtime/floating_point.hpp"
#include "transport/link_timer.hpp"

namespace tutti {
namespace {

constexpr std::size_t remembered_planners = 32;

}  // namespace

Context::Context(NativeMpi& native, Agreement agreed, std::unique_ptr<SharedMemory> memory)
    : native_(native),
      agreed_(std::move(agreed)),
      memory_(memory ? std::move(memory) : connect_neighbours()),
      engine_(native, memory_.get(),
              {agreed_.ranks_per_processor > 1, agreed_.settings.timeout_seconds}) {
  for (const std::string& note : agreed_.notes) {
    statistics_.note(note);
  }
  if (agreed_.stand_aside_reason.empty() && native.members().size() > 1 &&
      (agreed_.host_count > 1 || !memory_)) {
    open_network();
    time_network();
  }
}

std::unique_ptr<SharedMemory> Context::connect_neighbours() {
  const std::vector<Place>& places = agreed_.places;
  if (!agreed_.stand_aside_reason.empty() || settings().transport != TransportSetting::automatic ||
      places.size() == 1) {
    return nullptr;
  }
  std::vector<int> on_host;
  for (std::size_t rank = 0; rank < places.size(); ++rank) {
    if (places[rank].host == places[static_cast<std::size_t>(own_rank())].host) {
      on_host.push_back(static_cast<int>(rank));
    }
  }
  std::string failure;
  auto memory = SharedMemory::connect(native_, on_host, agreed_.job_key, failure);
  if (!memory) {
    complain(fmt::format("going on without shared memory: {}", failure), own_rank() == 0);
  }
  return memory;
}

void Context::open_network() {
  const bool is_forced = settings().transport == TransportSetting::fabric;
  if (is_forced || (settings().transport != TransportSetting::mpi && agreed_.host_count > 1)) {
    open_fabric(is_forced);
  }
  if (network_.transport == nullptr) {
    native_transport_ = native_.open_transport(agreed_.job_key);
    network_ = {Wire::mpi, native_transport_.get()};
  }
  engine_.add_wire(*network_.transport);
}

void Context::open_fabric(bool is_forced) {
  const Fabric::Joined joined =
      fabric_
          .emplace(FabricOptions{
              .own_rank = own_rank(),
              .job_size = static_cast<int>(native_.members().size()),
              .job_key = agreed_.job_key,
              .provider =
                  settings().provider.empty() ? agreed_.table->provider : settings().provider,
              .interface = settings().interface,
              .is_forced = is_forced,
              .is_one_host = agreed_.host_count == 1,
          })
          .join(native_);
  if (joined.transport != nullptr) {
    statistics_.note(fmt::format("libfabric: {}", joined.detail));
    network_ = {Wire::fabric, joined.transport};
    return;
  }
  const bool was_asked_for =
      is_forced || !settings().provider.empty() || !settings().interface.empty();
  // Without libfabric, such an MPI gets the calls in flight between hosts, and sums in its own
  // order.
  const bool may_change_sums = joined.is_failure && !native_.moves_calls_in_flight;
  complain(fmt::format("using the host MPI's point-to-point, not libfabric: {}{}", joined.detail,
                       may_change_sums ? "; non-blocking and persistent sums between hosts go to "
                                         "the host MPI, which may round them differently"
                                       : ""),
           own_rank() == 0 && (was_asked_for || may_change_sums));
}

/// No one segment size suits both a fast network and a slow one, so one that no table describes is
/// timed.
void Context::time_network() {
  const LinkEntry& assumed = agreed_.table->link(Link::network, network_.wire);
  if (agreed_.host_count == 1 || !assumed.is_built_in) {
    return;
  }
  constexpr double far_slower = 4;
  int far_rank = static_cast<int>(agreed_.places.size()) - 1;
  while (agreed_.places[static_cast<std::size_t>(far_rank)].host == agreed_.places.front().host) {
    --far_rank;
  }
  if (own_rank() == 0) {
    network_ns_per_byte_ = LinkTimer{*network_.transport, far_rank}.measure(
        far_slower * assumed.model.pieces.back().tw * 1e9);
  } else if (own_rank() == far_rank) {
    LinkTimer{*network_.transport, 0}.answer();
  }
  network_ns_per_byte_ = static_cast<std::uint32_t>(
      std::stoul(native_.broadcast(std::to_string(network_ns_per_byte_))));
  if (own_rank() == 0 && network_ns_per_byte_ != 0) {
    statistics_.note(fmt::format(
        "a slow network, of about {:.1f} MB/s, steered the choices that change no result",
        1e3 / network_ns_per_byte_));
  }
}

void Context::finish() {
  if (agreed_.stand_aside_reason.empty() && native_.members().size() > 1) {
    engine_.finish();
  }
  if (fabric_) {
    fabric_->close(native_);
  }
  native_transport_.reset();
  if (own_rank() == 0 && !settings().learn_file.empty() && agreed_.stand_aside_reason.empty()) {
    try {
      learn(settings().learn_file, findings().rules,
            {this_processor(), native_.version, agreed_.host_count,
             static_cast<int>(native_.members().size())});
    } catch (const InputError& error) {
      complain(fmt::format("TUTTI_LEARN: {}", error.what()), true);
    }
  }
}

void Context::keep(std::shared_ptr<const Contest> contest) {
  const DefaultFloatingPoint environment;
  const std::lock_guard lock{mutex_};
  std::erase_if(contests_, [&](const std::shared_ptr<const Contest>& old) {
    if (old.use_count() != 1) {
      return false;
    }
    // Reading the count orders nothing. Changing it acquires what the team's thread last wrote.
    std::shared_ptr{old}.reset();
    of_freed_teams_.add(*old);
    return true;
  });
  contests_.push_back(std::move(contest));
}

Findings Context::findings() {
  const std::lock_guard lock{mutex_};
  Findings all = of_freed_teams_;
  for (const std::shared_ptr<const Contest>& contest : contests_) {
    all.add(*contest);
  }
  return all;
}

void Context::deliver_report(RunReport report) {
  for (LateRank& late : report.late_ranks) {
    late.host = agreed_.host_names.at(static_cast<std::size_t>(late.rank));
  }
  deliver(std::move(report), settings().report_file);
}

void Context::deliver_partial_report(std::uint64_t now_ticks) {
  if (next_report_ticks_.exchange(UINT64_MAX) == UINT64_MAX || own_rank() != 0 ||
      settings().report_file == "-") {
    return;
  }
  const DefaultFloatingPoint environment;
  // Other threads' contests are theirs alone until the end, so it leaves out the time saved.
  RunReport report = statistics_.report();
  const double seconds_to_next = std::clamp(report.job_seconds, 1.0, 30.0);
  report.is_partial = true;
  describe_job(report, static_cast<int>(native_.members().size()));
  deliver_report(std::move(report));
  next_report_ticks_ =
      now_ticks + static_cast<std::uint64_t>(seconds_to_next / statistics_.seconds_per_tick());
}

void Context::describe_job(RunReport& report, int ranks) const {
  report.host_mpi = native_.version;
  report.table = agreed_.table_file;
  report.ranks = ranks;
  report.hosts = agreed_.host_count;
}

RunReport Context::report() {
  const Findings found = findings();
  RunReport report = statistics_.report();
  describe_job(report, 1);
  if (found.saved_seconds) {
    report.saved_seconds = *found.saved_seconds - statistics_.overhead_seconds();
  }
  constexpr double worth_a_table = 0.01;
  if (own_rank() == 0 && settings().learn_file.empty() &&
      found.forgone_seconds > worth_a_table * report.job_seconds) {
    report.notes.push_back(
        fmt::format("a learned table would save about {:.2g} s more: run once with `tutti run "
                    "--learn table.toml`, and from then on with `--table table.toml`",
                    found.forgone_seconds));
  }
  return report;
}

std::shared_ptr<Planner> Context::planner_for(const std::vector<int>& job_ranks, Wire wire) {
  const auto place_of = [&](int rank) -> const Place& {
    return agreed_.places[static_cast<std::size_t>(rank)];
  };
  const std::lock_guard lock{mutex_};
  const auto known = std::ranges::find_if(planners_, [&](const KnownPlanner& other) {
    return other.wire == wire && std::ranges::equal(other.places, job_ranks, {}, {}, place_of);
  });
  if (known != planners_.end()) {
    planners_.splice(planners_.begin(), planners_, known);
  } else {
    std::vector<Place> places(job_ranks.size());
    std::ranges::transform(job_ranks, places.begin(), place_of);
    auto planner = std::make_shared<Planner>(
        *this, std::make_shared<const Layout>(places, agreed_.grid), wire, settings().forced);
    planners_.push_front({std::move(places), wire, std::move(planner)});
    if (planners_.size() > remembered_planners) {
      planners_.pop_back();
    }
  }
  return planners_.front().planner;
}

void Context::complain(const std::string& text, bool is_spokesman) {
  if (statistics_.note(text) && is_spokesman) {
    warn(text);
  }
}

}  // namespace tutti
