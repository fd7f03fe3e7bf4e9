// From a job's profile to its report: who is late, where ranks wait, and what Tutti has saved.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>

#include "common/numbers.hpp"
#include "report/profile.hpp"

namespace tutti {
namespace {

constexpr std::size_t most_late_ranks = 10;
constexpr std::size_t most_call_sites = 20;
constexpr std::size_t most_groups_of_ranks = 128;

/// Ranks that do the same work differ by less than this in their time for it.
double noise_seconds(const RunReport& report) { return std::max(0.05 * report.job_seconds, 0.01); }

/// Not the rank that comes last to a call is at fault, as it may have waited in an earlier one, but
/// the one that computes longest.
std::vector<LateRank> late_ranks_of(const Profile& profile) {
  std::vector<double> sorted = profile.computing_seconds;
  std::ranges::sort(sorted);
  std::vector<LateRank> late;
  for (int rank = 0; const double own : profile.computing_seconds) {
    // The lower median, so that it is another rank's even among two.
    if (const double excess = own - sorted[(sorted.size() - 1) / 2];
        excess > noise_seconds(profile.report)) {
      late.push_back({rank, "", excess});
    }
    ++rank;
  }
  std::ranges::stable_sort(late, std::greater{}, &LateRank::seconds);
  late.resize(std::min(late.size(), most_late_ranks));
  return late;
}

std::vector<Computing> in_groups(std::span<const double> by_rank) {
  const std::size_t width = divide_rounding_up(by_rank.size(), most_groups_of_ranks);
  std::vector<Computing> groups;
  for (std::size_t first = 0; first < by_rank.size(); first += width) {
    const std::span group = by_rank.subspan(first, std::min(width, by_rank.size() - first));
    groups.push_back(
        {static_cast<int>(first), static_cast<int>(group.size()),
         std::accumulate(group.begin(), group.end(), 0.0) / static_cast<double>(group.size()),
         std::ranges::max(group)});
  }
  return groups;
}

/// Where all ranks meet, one of them comes last and waits for nobody. So the quickest calls tell
/// what the call itself takes, whoever was last, and one that takes far longer has waited.
double waiting_in(const Profile::Durations& durations, int ranks) {
  constexpr double longest_jitter_seconds = 20e-6;
  double calls = 0;
  for (const auto& [logarithm, bin] : durations.by_logarithm) {
    calls += static_cast<double>(bin.count);
  }
  double quicker_calls = 0;
  double own_seconds = 0;
  double waiting = 0;
  for (const auto& [logarithm, bin] : durations.by_logarithm) {
    // Up to the median of the last ranks' calls.
    if (quicker_calls < calls / ranks / 2) {
      own_seconds = bin.mean();
    } else if (bin.mean() > 2 * own_seconds + longest_jitter_seconds) {
      waiting += bin.seconds - static_cast<double>(bin.count) * own_seconds;
    }
    quicker_calls += static_cast<double>(bin.count);
  }
  return waiting;
}

struct JudgedSite {
  const Profile::Site* measured;
  CallSite site;
};

JudgedSite judge(const Profile::Key& key, const Profile::Site& measured, const RunReport& report) {
  CallSite site{.call = key.call, .count = measured.count, .seconds = measured.seconds};
  for (const auto& [module, offset] : key.frames) {
    site.frames.push_back({module, offset});
  }
  if (report.ranks < 2) {
    return {&measured, site};
  }
  for (const auto& [likeness, durations] : measured.durations) {
    const int ranks = likeness.first > 1 ? likeness.first : measured.ranks;
    site.waiting_seconds = site.waiting_seconds.value_or(0) + waiting_in(durations, ranks);
  }
  const double excess =
      measured.most_computing_seconds -
      (measured.computing_seconds - measured.most_computing_seconds) / (report.ranks - 1);
  const auto late = std::ranges::find(report.late_ranks, measured.busiest_rank, &LateRank::rank);
  if (late != report.late_ranks.end() && excess > late->seconds / 4) {
    site.late_rank = late->rank;
  }
  return {&measured, site};
}

/// The others wait for as long as a late rank computes, in whatever calls. What the durations have
/// not shown of that goes to the sites at which some ranks spend longer than others.
void add_waits_for_late_ranks(std::vector<JudgedSite>& sites, const Profile& profile) {
  const std::vector<double>& computing = profile.computing_seconds;
  const int ranks = profile.report.ranks;
  const auto room_at = [&](const JudgedSite& judged) {
    const Profile::Site& site = *judged.measured;
    const double needed = site.ranks == ranks ? ranks * site.least_seconds : 0;
    return std::max(0.0, site.seconds - needed - judged.site.waiting_seconds.value_or(0));
  };
  double missing = ranks * std::ranges::max(computing) -
                   std::accumulate(computing.begin(), computing.end(), 0.0);
  double room = 0;
  for (const JudgedSite& judged : sites) {
    missing -= judged.site.waiting_seconds.value_or(0);
    room += room_at(judged);
  }
  for (JudgedSite& judged : sites) {
    if (const double own_room = room_at(judged); missing > 0 && own_room > 0) {
      judged.site.waiting_seconds =
          judged.site.waiting_seconds.value_or(0) + own_room * std::min(1.0, missing / room);
    }
  }
}

void add_sites(const Profile& profile, RunReport& report) {
  std::vector<JudgedSite> sites;
  for (const auto& [key, measured] : profile.sites) {
    sites.push_back(judge(key, measured, report));
  }
  if (!report.late_ranks.empty()) {
    add_waits_for_late_ranks(sites, profile);
  }
  std::ranges::stable_sort(sites, std::greater{}, [](const JudgedSite& judged) {
    return std::pair{judged.site.late_rank.has_value(), judged.site.seconds};
  });
  for (const auto& [measured, site] : sites) {
    if (site.waiting_seconds && site.seconds > 0) {
      report.waiting_seconds +=
          *site.waiting_seconds * measured->collective_seconds / site.seconds / report.ranks;
    }
    if (report.call_sites.size() < most_call_sites) {
      report.call_sites.push_back(site);
    }
  }
}

/// The time for which Tutti has moved data, as against waiting, in calls that no race has compared.
double uncompared_seconds(const Profile& profile, const RunReport& report) {
  double served = 0;
  for (const CallRow& row : report.calls) {
    served += row.is_served() ? row.seconds / report.ranks : 0;
  }
  const double moving_share =
      served > 0 ? 1 - report.waiting_seconds / report.collective_seconds : 0;
  return std::max(0.0, served * moving_share - profile.gain.compared_seconds);
}

/// Of the calls that Tutti has served, the share that the program did not wait for at once.
double share_in_flight(const RunReport& report) {
  double served = 0;
  double in_flight = 0;
  for (const CallRow& row : report.calls) {
    if (row.is_served()) {
      const bool is_in_flight =
          row.collective.starts_with('i') || row.collective.ends_with("_init");
      served += static_cast<double>(row.count);
      in_flight += is_in_flight ? static_cast<double>(row.count) : 0;
    }
  }
  return served > 0 ? in_flight / served : 0;
}

void add_saving(const Profile& profile, RunReport& report) {
  // A native call that is timed amid Tutti's finds cold caches, so a gain tends to seem too high.
  constexpr double surest_share_of_gain = 0.5;
  // Between hosts, even one that is just as fast has seemed a sixth slower.
  constexpr double false_gain_per_second = 0.2;
  // What the native MPI may take for a call, over Tutti's time.
  constexpr Interval usual_speedups{0.8, 2};
  // Collectives also change the time of the computing between them, which no race sees.
  constexpr double unseen_share_of_job = 0.015;
  // Calls in flight may cost Tutti no time that shows, while the native MPI would be waited for.
  constexpr double hidden_share_of_job = 0.5;
  const Gain& gain = profile.gain;
  const double uncompared = uncompared_seconds(profile, report);
  const double doubt = std::hypot(gain.doubt_seconds, unseen_share_of_job * report.job_seconds);
  const double saved = gain.seconds - profile.overhead_seconds;
  if (gain.compared_seconds > 0 || gain.seconds != 0) {
    report.saved_seconds = saved;
  }
  const double false_gain = std::max((1 - surest_share_of_gain) * gain.seconds,
                                     false_gain_per_second * gain.compared_seconds);
  // These errors have causes of their own, so they seldom all lean one way.
  report.saved_interval = {
      saved - std::hypot(doubt, false_gain, (usual_speedups.low - 1) * uncompared),
      saved + std::hypot(doubt, (usual_speedups.high - 1) * uncompared,
                         hidden_share_of_job * share_in_flight(report) * report.job_seconds)};
}

}  // namespace

RunReport conclude(const Profile& profile) {
  RunReport report = profile.report;
  if (!report.is_partial) {
    report.late_ranks = late_ranks_of(profile);
    report.computing = in_groups(profile.computing_seconds);
  }
  add_sites(profile, report);
  if (!report.is_partial && !profile.is_standing_aside) {
    add_saving(profile, report);
  }
  return report;
}

}  // namespace tutti
