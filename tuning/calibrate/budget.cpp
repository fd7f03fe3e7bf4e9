#include "calibrate/budget.hpp"

#include <algorithm>

namespace tutti::calibrate {
namespace {

constexpr int fewest_rounds = 3;
constexpr int most_rounds = 5;
constexpr int warmup_rounds = 1;

/// Of the whole budget, for one heat: what it should take, and what it may.
constexpr double usual_share = 1.0 / 400;
constexpr double main_share = 1.0 / 20;
constexpr double other_share = 1.0 / 60;

/// A shaped link lets a burst through at once, so a round must be several bursts long.
constexpr double round_bytes = 128 << 10;
constexpr double longest_round_seconds = 0.008;

/// Writing new inputs, and checking a result, take time that grows with the call's.
constexpr double slack = 1.25;
/// How much slower than the model's favourite an unmeasured host MPI is taken to be.
constexpr double host_factor = 2;

}  // namespace

Budget::Budget(const Setting& setting, double total_seconds)
    : setting_(setting), total_seconds_(total_seconds) {
  const Circumstances& circumstances = setting.circumstances;
  const Link link = setting.has_shared_memory ? setting.layout->widest_link() : Link::network;
  const LinkModel& model = circumstances.table->link(link, circumstances.wire).model;
  // Some dozens of messages at least, so that the barrier before them does not count.
  const double wanted = std::max(
      {total_seconds / 60'000, 50 * model.lines.front().ts, round_bytes * model.lines.back().tw});
  round_seconds_ = std::min({wanted, longest_round_seconds, total_seconds / 2000});
  // Ranks start a round as far apart as they leave a barrier, which must be a small part of it.
  round_seconds_ = std::max(round_seconds_, 4 * circumstances.table->costs.barrier);
  turn_overhead_seconds_ = round_seconds_ + 4 * circumstances.table->costs.barrier;
}

/// The model's time, scaled by how the nearest race compared with the model.
double Budget::call_seconds(const Series& series, std::uint64_t bytes, const Pick& pick) const {
  // The favourite stands for the host MPI, and for a pick at a size that it cannot serve.
  const auto predicted = [&](std::uint64_t size, const Pick& priced) {
    // Where ranks share no size the model knows none either, but a sized sibling would do no more.
    const bool is_unsized = lacks_common_size(series.collective);
    const Appraiser appraiser = setting_.appraiser(
        {is_unsized ? Collective::alltoall : series.collective, series.op}, size);
    const double own =
        is_unsized || priced.algorithm == nullptr ? 0 : appraiser.best(priced).seconds();
    return std::max({1e-9, own, appraiser.ranking().front().seconds()});
  };
  if (series.races.empty()) {
    return host_factor * predicted(bytes, pick);
  }
  auto nearest = series.races.lower_bound(bytes);
  if (nearest == series.races.end()) {
    --nearest;
  }
  const Contender* entrant = nearest->second.find_like(pick);
  const Contender& known = entrant != nullptr ? *entrant : *nearest->second.find({});
  return nearest->second.seconds_of(known) * predicted(bytes, pick) /
         predicted(nearest->first, known.pick);
}

bool Budget::plan(Heat& heat, const Series& series, bool is_main, double seconds_left) const {
  double lap_seconds = 0;
  for (const Pick& pick : heat.picks) {
    lap_seconds += std::max(round_seconds_, slack * call_seconds(series, heat.bytes, pick)) +
                   turn_overhead_seconds_;
  }
  const double fitting = total_seconds_ * usual_share / lap_seconds - warmup_rounds;
  heat.rounds = static_cast<int>(std::clamp<double>(fitting, fewest_rounds, most_rounds));
  heat.round_seconds = round_seconds_;
  const double seconds = (heat.rounds + warmup_rounds) * lap_seconds;
  // Narrow integers are followed by wide ones.
  return seconds <=
             total_seconds_ * (is_main ? main_share : other_share) + 50 * turn_overhead_seconds_ &&
         seconds * (heat.is_narrow ? 2 : 1) <= seconds_left;
}

double Budget::slowness(const Standings& race) const {
  return std::max(1.0, race.seconds_of(*race.find({})) / round_seconds_);
}

void Budget::learn(const Heat& heat, const std::vector<std::vector<double>>& rounds,
                   double seconds) {
  const double laps = heat.rounds + warmup_rounds;
  for (const std::vector<double>& times : rounds) {
    seconds -= times.empty() ? 0 : laps * std::max(round_seconds_, slack * median_of(times));
  }
  const double overhead = std::max(0.0, seconds / laps / static_cast<double>(rounds.size()));
  turn_overhead_seconds_ += (overhead - turn_overhead_seconds_) / 4;
}

}  // namespace tutti::calibrate
