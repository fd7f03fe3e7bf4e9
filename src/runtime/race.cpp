#include "runtime/race.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "report/statistics.hpp"

namespace tutti {
namespace {

/// The challenger's speed over the champion's: in a win, in a rout, and the least that must be
/// sure.
constexpr double winning_lead = 1 / 0.92;
constexpr double routing_lead = 1 / 0.6;
constexpr double sure_lead = 1.04;
constexpr int wins_to_take_over = 3;
constexpr int most_wins_in_doubt = 6;
constexpr std::size_t remembered_duels = 7;
/// What agreeing on the times is taken to cost, in calls.
constexpr double calls_per_verdict = 1;
constexpr double most_unusual_work = 1.5;
constexpr std::int64_t most_calls_per_turn = 1024;

double spread_of(const std::vector<double>& values) {
  return std::ranges::max(values) - std::ranges::min(values);
}

}  // namespace

void Race::restart(Rules rules) {
  // Calls that were made under no rules count towards the first.
  started_at_ = std::exchange(rules_, rules).calls_before_first_duel == never ? 0 : calls_;
  is_adjourned_ = false;
  duels_in_cycle_ = 0;
  lead_ = {};
  for (Entrant& entrant : entrants_) {
    entrant = {entrant.may_win};
  }
  plan_duel(rules.calls_before_first_duel);
}

void Race::call_off() {
  champion_ = favourite;
  alarm_at_ = never;
  restart({});
}

void Race::set_alarm(std::int64_t calls) {
  alarm_at_ = calls;
  find_plain_calls();
}

void Race::adjourn() {
  is_adjourned_ = true;
  find_plain_calls();
}

void Race::resume() {
  is_adjourned_ = false;
  turns_.are_over() ? judge() : find_plain_calls();
}

void Race::plan_duel(std::int64_t gap) {
  duel_at_ = calls_ + gap;
  turns_ = {2, 1, timed_turns};
  samples_ = {};
  find_plain_calls();
}

void Race::find_plain_calls() {
  plain_until_ = std::min(alarm_at_, is_adjourned_ ? never : duel_at_);
}

std::int64_t Race::calls_per_turn() const {
  return std::max(rules_.calls_per_turn, lead_.heats() > 0 ? rules_.calls_per_turn_to_confirm : 0);
}

std::optional<std::size_t> Race::sample_place() const {
  return is_in_duel() && turns_.is_timed()
             ? std::optional{2 * (turns_.runner() * timed_turns + turns_.sample())}
             : std::nullopt;
}

bool Race::count(std::int64_t nanoseconds, std::int64_t work) {
  ++entrants_[runner()].calls;
  if (const std::optional<std::size_t> place = sample_place()) {
    samples_[*place] += nanoseconds;
    samples_[*place + 1] += work;
  }
  const bool was_in_duel = is_in_duel();
  ++calls_;
  if (!was_in_duel) {
    return false;
  }
  if (++calls_in_turn_ == calls_per_turn()) {
    calls_in_turn_ = 0;
    turns_.next();
  }
  if (turns_.are_over()) {
    adjourn();
  }
  return is_adjourned_;
}

Race::Heat Race::heat_of(std::size_t side) const {
  Heat heat;
  double usual_calls = 0;
  for (std::size_t turn = 0; turn < timed_turns; ++turn) {
    const auto sample = [&](std::size_t part) {
      const std::size_t place = 2 * (side * timed_turns + turn) + part;
      return static_cast<double>(std::max<std::int64_t>(1, samples_[place]));
    };
    heat.seconds.push_back(sample(0) * 1e-9 / sample(1) * rules_.usual_work);
    usual_calls += sample(1) / rules_.usual_work;
  }
  const double share =
      usual_calls / static_cast<double>(timed_turns) / static_cast<double>(calls_per_turn());
  heat.is_usual = share < most_unusual_work && share > 1 / most_unusual_work;
  return heat;
}

void Race::record(std::size_t entrant, const Heat& heat) {
  std::vector<double>& seconds = entrants_[entrant].seconds;
  if (seconds.size() == remembered_duels) {
    seconds.erase(seconds.begin());
  }
  seconds.push_back(median_of(heat.seconds));
}

void Race::judge() {
  const Heat champions = heat_of(0);
  const Heat challengers = heat_of(1);
  const auto heat_calls =
      static_cast<double>(timed_turns + 1) * static_cast<double>(calls_per_turn());
  Ratio duel;
  duel.add_heat(champions.seconds, challengers.seconds);
  const bool is_fair = champions.is_usual && challengers.is_usual;
  const bool is_win = is_fair && may_win(challenger_) && duel.value() > winning_lead;
  bool takes_over = false;
  if (is_win) {
    lead_.add_heat(champions.seconds, challengers.seconds);
    takes_over = lead_.least() > sure_lead &&
                 lead_.heats() >= wins_to_take_over - (lead_.least() > routing_lead ? 1 : 0);
  } else if (!is_fair) {
    // Longer heats are likelier to hold the program's mix of sizes.
    rules_.calls_per_turn = std::min(4 * rules_.calls_per_turn, most_calls_per_turn);
  }
  const bool are_apart = std::abs(median_of(champions.seconds) - median_of(challengers.seconds)) >
                         spread_of(champions.seconds) + spread_of(challengers.seconds);
  if (is_fair && (takes_over || are_apart || !rules_.has_waits)) {
    record(champion_, champions);
    record(challenger_, challengers);
  }
  if (is_win && !takes_over && lead_.heats() < most_wins_in_doubt) {
    return plan_duel(0);
  }
  lead_ = {};
  const double added_calls =
      calls_per_verdict +
      heat_calls * std::max(0.0, 1 / duel.value() - (may_win(challenger_) ? 1 : 0));
  auto gap = static_cast<std::int64_t>(std::min(1e15, 1 + rules_.thrift * added_calls));
  if (takes_over) {
    entrants_[champion_].calls = calls_of(champion_);
    champion_ = challenger_;
  }
  if (++duels_in_cycle_ % (entrants_.size() - 1) == 0 && rules_.thrift != 0) {
    gap = std::max(gap, calls_since_start());
  }
  do {
    challenger_ = (challenger_ + 1) % entrants_.size();
  } while (challenger_ == champion_);
  plan_duel(gap);
}

double Race::seconds_of(std::size_t entrant) const {
  const std::vector<double>& seconds = entrants_[entrant].seconds;
  return seconds.empty() ? 0 : median_of(seconds);
}

std::int64_t Race::calls_of(std::size_t entrant) const {
  if (entrant != champion_) {
    return entrants_[entrant].calls;
  }
  std::int64_t rest = calls_since_start();
  for (std::size_t other = 0; other < entrants_.size(); ++other) {
    rest -= other != champion_ && may_win(other) ? entrants_[other].calls : 0;
  }
  return rest;
}

double Race::total_seconds() const {
  double total = 0;
  for (std::size_t entrant = 0; entrant < entrants_.size(); ++entrant) {
    total += static_cast<double>(calls_of(entrant)) * seconds_of(entrant);
  }
  return total;
}

}  // namespace tutti
