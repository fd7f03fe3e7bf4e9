#include "report/profile.hpp"

#include <algorithm>
#include <cmath>

#include "report/json.hpp"

namespace tutti {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gain, seconds, doubt_seconds, compared_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Key, call, frames)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Durations::Bin, count, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Durations, by_logarithm)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Site, ranks, count, seconds, least_seconds,
                                   collective_seconds, computing_seconds, most_computing_seconds,
                                   busiest_rank, durations)

namespace {

constexpr std::size_t most_merged_sites = 300;

void add_site(Profile::Site& sum, const Profile::Site& other) {
  sum.least_seconds =
      sum.ranks == 0 ? other.least_seconds : std::min(sum.least_seconds, other.least_seconds);
  if (other.most_computing_seconds > sum.most_computing_seconds) {
    sum.most_computing_seconds = other.most_computing_seconds;
    sum.busiest_rank = other.busiest_rank;
  }
  sum.ranks += other.ranks;
  sum.count += other.count;
  sum.seconds += other.seconds;
  sum.collective_seconds += other.collective_seconds;
  sum.computing_seconds += other.computing_seconds;
  for (const auto& [likeness, durations] : other.durations) {
    for (const auto& [logarithm, bin] : durations.by_logarithm) {
      sum.durations[likeness].add(bin.count, bin.seconds);
    }
  }
}

void keep_weightiest(std::map<Profile::Key, Profile::Site>& sites) {
  if (sites.size() <= most_merged_sites) {
    return;
  }
  // A late rank spends no time at its site, but much before it.
  const auto weight_of = [](const auto& site) {
    return site.second.seconds + site.second.computing_seconds;
  };
  std::vector<double> weights(sites.size());
  std::ranges::transform(sites, weights.begin(), weight_of);
  std::ranges::sort(weights, std::greater{});
  std::erase_if(sites,
                [&](const auto& site) { return weight_of(site) < weights[most_merged_sites - 1]; });
}

}  // namespace

void Profile::Durations::add(std::uint64_t count, double seconds) {
  if (count != 0) {
    Bin& bin = by_logarithm[std::ilogb(std::max(Bin{count, seconds}.mean(), 1e-9))];
    bin.count += count;
    bin.seconds += seconds;
  }
}

void Profile::merge(const Profile& later) {
  const double later_share = 1.0 * later.report.ranks / (report.ranks + later.report.ranks);
  for (double Gain::*figure : {&Gain::seconds, &Gain::doubt_seconds, &Gain::compared_seconds}) {
    gain.*figure = std::lerp(gain.*figure, later.gain.*figure, later_share);
  }
  overhead_seconds = std::lerp(overhead_seconds, later.overhead_seconds, later_share);
  report.merge(later.report);
  for (const auto& [key, site] : later.sites) {
    add_site(sites[key], site);
  }
  keep_weightiest(sites);
  computing_seconds.insert(computing_seconds.end(), later.computing_seconds.begin(),
                           later.computing_seconds.end());
}

/// CBOR, unlike JSON, takes a path with any bytes in it.
std::string to_bytes(const Profile& profile) {
  std::string bytes;
  JsonInput::to_cbor({{"report", to_json(profile.report)},
                      {"sites", profile.sites},
                      {"computing", profile.computing_seconds},
                      {"gain", profile.gain},
                      {"overhead", profile.overhead_seconds}},
                     bytes);
  return bytes;
}

Profile profile_from_bytes(std::string_view bytes) {
  const JsonInput parts = JsonInput::from_cbor(bytes);
  Profile profile{run_report_from_json(parts["report"].get<std::string>())};
  parts["sites"].get_to(profile.sites);
  parts["computing"].get_to(profile.computing_seconds);
  parts["gain"].get_to(profile.gain);
  parts["overhead"].get_to(profile.overhead_seconds);
  return profile;
}

}  // namespace tutti
