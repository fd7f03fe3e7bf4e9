#include "runtime/race.hpp"

#include <algorithm>
#include <cassert>

namespace tutti {
namespace {

/// Of the champion's time: what counts as a win, and what as a rout.
constexpr double winning_share = 0.92;
constexpr double routing_share = 0.6;
constexpr int wins_to_take_over = 3;
constexpr std::size_t remembered_duels = 7;
/// What agreeing on the times is taken to cost, in calls.
constexpr double calls_per_verdict = 1;

template <typename Number>
Number median_of(std::vector<Number> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

bool Race::count(std::int64_t nanoseconds) {
  const std::size_t entrant = runner();
  entrants_[entrant].calls += entrant != favourite ? 1 : 0;
  if (!entrants_[entrant].may_win && champion_ != favourite) {
    ++entrants_[champion_].calls;
  }
  if (!is_in_duel()) {
    // With no challenger, no duel ever comes.
    countdown_ = countdown_ > 0 ? countdown_ - 1 : INT64_MAX / 2;
    return false;
  }
  ++calls_planned_;
  const std::size_t heat_calls = rules_.timed_calls + 1;
  if (const std::size_t nth = duel_calls_ % heat_calls; nth != 0) {
    samples_[duel_calls_ / heat_calls * rules_.timed_calls + nth - 1] = nanoseconds;
  }
  return ++duel_calls_ == 2 * heat_calls;
}

double Race::record_heat(std::size_t entrant, std::span<std::int64_t> heat) {
  const auto nanoseconds = median_of(std::vector<std::int64_t>{heat.begin(), heat.end()});
  std::vector<double>& seconds = entrants_[entrant].seconds;
  if (seconds.size() == remembered_duels) {
    seconds.erase(seconds.begin());
  }
  return seconds.emplace_back(static_cast<double>(std::max<std::int64_t>(1, nanoseconds)) * 1e-9);
}

void Race::judge() {
  assert(duel_calls_ == 2 * (rules_.timed_calls + 1));
  duel_calls_ = 0;
  const double champions = record_heat(champion_, samples().first(rules_.timed_calls));
  const double share = record_heat(challenger_, samples().last(rules_.timed_calls)) / champions;
  const bool is_win = may_win(challenger_) && share < winning_share;
  wins_ = is_win ? wins_ + 1 : 0;
  if (is_win && wins_ < wins_to_take_over - (share < routing_share ? 1 : 0)) {
    return;
  }
  const double added_calls =
      calls_per_verdict + static_cast<double>(rules_.timed_calls + 1) *
                              std::max(0.0, share - (may_win(challenger_) ? 1 : 0));
  auto gap = static_cast<std::int64_t>(std::min(1e15, 1 + rules_.thrift * added_calls));
  if (is_win) {
    champion_ = challenger_;
    wins_ = 0;
  }
  if (++duels_in_cycle_ % (entrants_.size() - 1) == 0 && rules_.thrift != 0) {
    gap = std::max(gap, calls());
  }
  do {
    challenger_ = (challenger_ + 1) % entrants_.size();
  } while (challenger_ == champion_);
  countdown_ = gap;
  calls_planned_ += gap;
}

double Race::seconds_of(std::size_t entrant) const {
  const std::vector<double>& seconds = entrants_[entrant].seconds;
  return seconds.empty() ? 0 : median_of(seconds);
}

double Race::total_seconds() const {
  double total = 0;
  std::int64_t favourites = calls();
  for (std::size_t entrant = favourite + 1; entrant < entrants_.size(); ++entrant) {
    total += static_cast<double>(entrants_[entrant].calls) * seconds_of(entrant);
    favourites -= may_win(entrant) ? entrants_[entrant].calls : 0;
  }
  return total + static_cast<double>(favourites) * seconds_of(favourite);
}

}  // namespace tutti
