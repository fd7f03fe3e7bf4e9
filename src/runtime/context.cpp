#include "runtime/context.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/text.hpp"
#include "runtime/floating_point.hpp"
#include "runtime/link_timer.hpp"
#include "runtime/watch/code_places.hpp"

namespace tutti {
namespace {

constexpr std::size_t remembered_planners = 32;

/// On a faster link, a look for zeros could cost more than it saves.
constexpr double least_tw_for_sparing_zeros = 0.5e-9;

/// Other than rank 0's.
std::vector<int> first_ranks_of_a_few_hosts(const std::vector<Place>& places) {
  std::vector<int> firsts;
  std::set<int> seen{places.front().host};
  for (std::size_t rank = 0; rank < places.size(); ++rank) {
    if (seen.insert(places[rank].host).second) {
      firsts.push_back(static_cast<int>(rank));
    }
  }
  if (firsts.size() <= 3) {
    return firsts;
  }
  return {firsts.front(), firsts[firsts.size() / 2], firsts.back()};
}

}  // namespace

Context::Context(NativeMpi& native, System& system, Agreement agreed, const Thresholds& thresholds,
                 std::unique_ptr<SharedMemory> memory)
    : native_(native),
      system_(system),
      agreed_(std::move(agreed)),
      thresholds_(thresholds),
      memory_(memory ? std::move(memory) : connect_local_ranks()),
      network_(open_network()),
      timed_network_(time_network()),
      engine_(native, system, memory_.get(), network_.transport,
              {.is_oversubscribed = agreed_.ranks_per_processor > 1,
               .is_wire_native = network_.wire == WireKind::mpi,
               .timeout_seconds = settings().timeout_seconds,
               .thresholds = thresholds}) {
  for (const std::string& note : agreed_.notes) {
    statistics_.note(note);
  }
  if (network_.transport != nullptr && agreed_.host_count > 1) {
    const double tw = timed_network_
                          ? timed_network_->tw
                          : agreed_.table->link(Link::network, network_.wire).model.lines.back().tw;
    if (tw >= least_tw_for_sparing_zeros) {
      network_.transport->leave_out_zeros(statistics_.spared_bytes);
    }
  }
}

std::unique_ptr<SharedMemory> Context::connect_local_ranks() {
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
    statistics_.complain(fmt::format("going on without shared memory: {}", failure),
                         own_rank() == 0);
  }
  return memory;
}

Network Context::open_network() {
  if (!agreed_.stand_aside_reason.empty() || native_.members().size() == 1 ||
      (agreed_.host_count == 1 && memory_)) {
    return {};
  }
  const TransportSetting setting = settings().transport;
  if (setting == TransportSetting::fabric ||
      (setting == TransportSetting::automatic && agreed_.host_count > 1)) {
    if (const Network fabric = open_fabric(); fabric.transport != nullptr) {
      return fabric;
    }
  }
  native_transport_ = native_.open_transport(agreed_.job_key);
  return {WireKind::mpi, native_transport_.get()};
}

/// Empty on all ranks alike, or on none.
Network Context::open_fabric() {
  const auto own = agreed_.places.begin() + own_rank();
  const auto is_in_own_node = [&](const Place& place) {
    return place.host == own->host && place.numa_node == own->numa_node;
  };
  const bool is_forced = settings().transport == TransportSetting::fabric;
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
              .place_in_numa_node =
                  static_cast<int>(std::count_if(agreed_.places.begin(), own, is_in_own_node)),
          })
          .join(native_);
  if (joined.transport != nullptr) {
    statistics_.note(fmt::format("libfabric: {}", joined.detail));
    return {WireKind::fabric, joined.transport, joined.is_hardware};
  }
  const bool was_asked_for =
      is_forced || !settings().provider.empty() || !settings().interface.empty();
  // Without libfabric, such an MPI gets the calls in flight between hosts, and sums in its own
  // order.
  const bool may_change_sums = joined.is_failure && !native_.moves_calls_in_flight;
  statistics_.complain(
      fmt::format("using the host MPI's point-to-point, not libfabric: {}{}", joined.detail,
                  may_change_sums ? "; non-blocking and persistent sums between hosts go to "
                                    "the host MPI, which may round them differently"
                                  : ""),
      own_rank() == 0 && (was_asked_for || may_change_sums));
  return {};
}

/// Rank 0 times a network that no table describes, with up to three other hosts: the next, the
/// middle one and the last. So the cost does not grow with the job.
std::optional<TimedNetwork> Context::time_network() {
  if (network_.transport == nullptr || agreed_.host_count == 1 ||
      !agreed_.table->link(Link::network, network_.wire).is_built_in) {
    return std::nullopt;
  }
  if (thresholds_.assumed_network) {
    return thresholds_.assumed_network;
  }
  const std::vector<int> peers = first_ranks_of_a_few_hosts(agreed_.places);
  const auto timer = [this] { return LinkTimer{*network_.transport, system_}; };
  TimedNetwork timed;
  if (own_rank() == 0) {
    const DefaultFloatingPoint environment;
    timed = timer().measure(peers);
    // Its eager pieces would be tiny, and copied.
    timed.favours_rendezvous = timed.favours_rendezvous || network_.is_hardware;
  } else if (std::ranges::count(peers, own_rank()) != 0) {
    timer().answer(0);
  }
  // Ranks that spun here would take processors from those that are being timed.
  native_.barrier([this] { system_.nap(); });
  const std::string bytes =
      native_.broadcast({reinterpret_cast<const char*>(&timed), sizeof timed});
  bytes.copy(reinterpret_cast<char*>(&timed), sizeof timed);
  return timed;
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
      learn(settings().learn_file, findings_.totals().rules,
            {this_processor(), native_.version, agreed_.host_count,
             static_cast<int>(native_.members().size())});
    } catch (const InputError& error) {
      statistics_.complain(fmt::format("TUTTI_LEARN: {}", error.what()), true);
    }
  }
}

void Context::complain_of_truncation(const std::string& text) {
  constexpr int most_told = 10;
  if (truncations_told_ < most_told) {
    ++truncations_told_;
    statistics_.complain(text, true);
  }
}

void Context::start_watching() {
  if (!is_reporting()) {
    return;
  }
  watch_ = std::make_unique<Watch>(native_.is_threaded, ticks());
  if (own_rank() == 0) {
    report_file_.emplace(settings().report_file);
    next_look_at_clock_ = settings().report_file != "-" ? 0 : UINT64_MAX;
  }
}

void Context::stop_watching() {
  if (watch_) {
    watch_->stop(ticks());
  }
}

void Context::deliver_report(const Profile& profile) {
  RunReport report = conclude(profile);
  report.ranks = static_cast<int>(native_.members().size());
  for (LateRank& late : report.late_ranks) {
    late.host = agreed_.host_names.at(static_cast<std::size_t>(late.rank));
  }
  for (CallSite& site : report.call_sites) {
    std::ranges::for_each(site.frames, find_line);
  }
  report_file_.value().deliver(std::move(report));
}

/// Rank 0 writes what it knows now and then, in case the job does not end well.
void Context::keep_report_fresh(std::uint64_t now_ticks) {
  // Of several threads, one gets past this.
  if (next_look_at_clock_.exchange(UINT64_MAX) == UINT64_MAX) {
    return;
  }
  if (const std::int64_t now = now_nanoseconds(); now > next_report_at_) {
    const DefaultFloatingPoint environment;
    // Other threads' races are theirs alone until the end, so it leaves out the time saved.
    Profile profile = profile_so_far();
    profile.report.is_partial = true;
    if (next_report_at_ == INT64_MIN) {
      profile.sites.clear();  // One call is not worth the reading of debug information.
    }
    deliver_report(profile);
    watch_->skip_to(ticks());
    constexpr std::int64_t one_second = 1'000'000'000;
    next_report_at_ = now + std::clamp(now - started_at_, one_second, 30 * one_second);
  }
  constexpr std::uint64_t ticks_between_looks = 1 << 24;
  next_look_at_clock_ = now_ticks + ticks_between_looks;
}

Profile Context::profile_so_far() {
  const double job_seconds = seconds_in(now_nanoseconds() - started_at_);
  const double seconds_per_tick =
      job_seconds / static_cast<double>(ticks() - started_at_ticks_ + 1);
  Profile profile{statistics_.report(seconds_per_tick)};
  RunReport& report = profile.report;
  report.job_seconds = job_seconds;
  report.host_mpi = native_.version;
  report.table = agreed_.table_file;
  report.ranks = 1;
  report.hosts = agreed_.host_count;
  report.network = timed_network_;
  if (watch_) {
    watch_->add_to(profile, own_rank(), seconds_per_tick);
  }
  return profile;
}

Profile Context::profile() {
  const Findings::Totals found = findings_.totals();
  Profile profile = profile_so_far();
  profile.gain = found.gain;
  profile.overhead_seconds = statistics_.overhead_seconds();
  profile.is_standing_aside = !agreed_.stand_aside_reason.empty();
  if (own_rank() != 0 || !settings().learn_file.empty() || profile.is_standing_aside) {
    return profile;
  }
  constexpr std::string_view learning =
      "run once with `tutti run --learn table.toml`, and from then on with `--table table.toml`";
  if (constexpr double worth_a_table = 0.01;
      found.forgone_seconds > worth_a_table * profile.report.job_seconds) {
    profile.report.notes.push_back(fmt::format("a learned table would save about {:.2g} s more: {}",
                                               found.forgone_seconds, learning));
  }
  if (const std::string_view name = native_.collectives_in_network();
      !name.empty() && agreed_.host_count > 1 && agreed_.table->rules.empty()) {
    profile.report.notes.push_back(
        fmt::format("your MPI has {} switched on, so its sums of floats between hosts may beat "
                    "Tutti's. No race may hand those over, as they would round differently, but a "
                    "table can: {}",
                    name, learning));
  }
  return profile;
}

std::shared_ptr<Planner> Context::planner_for(const std::vector<int>& job_ranks, WireKind wire) {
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
    const Planner::Job job{.agreed = agreed_,
                           .statistics = statistics_,
                           .has_shared_memory = memory_ != nullptr,
                           .can_read_peers = memory_ != nullptr && memory_->can_read_peers(),
                           .native_moves_calls_in_flight = native_.moves_calls_in_flight,
                           .timed_network = timed_network_};
    auto planner = std::make_shared<Planner>(
        job, std::make_shared<const Layout>(places, agreed_.grid), wire, settings().forced);
    planners_.push_front({std::move(places), wire, std::move(planner)});
    if (planners_.size() > remembered_planners) {
      planners_.pop_back();
    }
  }
  return planners_.front().planner;
}

}  // namespace tutti
