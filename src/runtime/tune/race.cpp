#include "runtime/tune/race.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include "report/statistics.hpp"

namespace tutti {
namespace {

/// The challenger's time over the champion's, in a win and in a rout.
constexpr double winning_share = 0.92;
constexpr double routing_share = 0.6;
constexpr int wins_to_take_over = 3;
constexpr int routs_to_take_over = 2;
/// Turns whose work differs by more than this say nothing of each other.
constexpr double most_unequal_work = 1.5;

/// They are not timed: a native MPI may need two calls before its allocator stops mapping pages.
constexpr std::int64_t least_calls_to_warm_up = 2;
constexpr std::int64_t shortest_turn = 2 * least_calls_to_warm_up;
constexpr std::int64_t longest_turn = 2048;
/// A prime, so that it does not keep meeting the same call of a program's cycle.
constexpr std::int64_t most_calls_between_laps = 61;
constexpr std::size_t remembered_trials = 7;

// These keep sums from overflowing, whatever a clock says.
constexpr std::int64_t longest_lap_nanoseconds = std::int64_t{1} << 38;
constexpr double largest_number = 0x1p60;
/// A pace is voted on as a whole number of such parts of a nanosecond.
constexpr double pace_unit = 0x1p-24;
/// The program may change, so trials come this often if they are cheap enough.
constexpr std::int64_t longest_wait_for_trial_nanoseconds = 10'000'000'000;

std::int64_t whole(double number) {
  return static_cast<std::int64_t>(std::min(number, largest_number));
}

}  // namespace

Race::Race(const Rules& rules)
    : rules_(rules),
      least_calls_per_turn_(shortest_turn),
      next_trial_at_nanoseconds_(rules.nanoseconds_before_first_trial) {
  enter_stage(Stage::rest, rules.least_calls_at_rest);
}

void Race::enter_stage(Stage stage, std::int64_t end) {
  earlier_work_ += work_of_runner_;
  const auto work = static_cast<double>(std::exchange(work_of_runner_, 0));
  results_[runner_index()].work += work;
  if (!runner().may_win) {
    results_[champion_].work += work;
  }
  stage_ = stage;
  stage_end_ = end;
  const std::int64_t warm_up = stage == Stage::rest ? 0 : calls_per_turn_ / 4;
  next_lap_ = calls_ + 1 + std::max(warm_up, least_calls_to_warm_up);
  next_event_ = std::min(next_lap_, stage_end_);
}

Race::Event Race::event(std::size_t bytes) {
  assert(calls_ == next_event_);
  Event event{.lap =
                  Lap{stage_, trial_, work_of(bytes), calls_ - std::exchange(last_lap_, calls_)}};
  if (calls_ != stage_end_) {
    next_lap_ = calls_ + (stage_ == Stage::rest
                              ? std::clamp<std::int64_t>(calls_ / 4, 1, most_calls_between_laps)
                              : 1);
    next_event_ = std::min(next_lap_, stage_end_);
  } else if (stage_ == Stage::challengers_turn) {
    // It needs no vote, so a slow challenger never gets more than its turn.
    enter_stage(Stage::champions_turn, calls_ + calls_per_turn_);
    event.changes_runner = true;
  } else {
    has_trial_ended_ = stage_ == Stage::champions_turn;
    enter_stage(Stage::rest, after_vote);
    event.asks_for_vote = true;
  }
  return event;
}

void Race::record(const Lap& lap, std::int64_t start_nanoseconds, std::int64_t end_nanoseconds) {
  constexpr auto relaxed = std::memory_order_relaxed;
  // Time in which several calls were in flight counts once.
  const std::int64_t start =
      std::max(start_nanoseconds, last_lap_end_.exchange(end_nanoseconds, relaxed));
  const std::int64_t nanoseconds =
      std::clamp<std::int64_t>(end_nanoseconds - start, 0, longest_lap_nanoseconds);
  spent_nanoseconds_.fetch_add(nanoseconds * lap.calls, relaxed);
  if (lap.stage != Stage::rest && lap.trial == trial_.load(relaxed)) {
    Turn& turn = turns_[static_cast<std::size_t>(lap.stage)];
    turn.nanoseconds.fetch_add(nanoseconds, relaxed);
    turn.work.fetch_add(lap.work, relaxed);
  }
}

void Race::propose(Vote& vote) {
  assert(awaits_vote());
  vote.put(whose_time(), spent_nanoseconds_);
  if (!has_trial_ended_) {
    return;
  }
  ++trial_;  // Laps that are still open no longer count.
  for (Turn& turn : turns_) {
    const auto nanoseconds = static_cast<double>(turn.nanoseconds.exchange(0));
    const std::int64_t work = turn.work.exchange(0);
    vote.put(whose_time(),
             work != 0 ? whole(nanoseconds / static_cast<double>(work) / pace_unit) : 0);
    vote.put(Vote::Of::most, work);
  }
}

bool Race::conclude(Vote& vote, std::int64_t vote_nanoseconds,
                    const std::function<std::vector<Entrant>()>& list_rivals) {
  const std::size_t runner_before = runner_index();
  enter_stage(Stage::rest, never);
  if (const std::int64_t spent = vote.take(whose_time()); spent > agreed_nanoseconds_) {
    nanoseconds_per_call_ = 1 + (spent - agreed_nanoseconds_) / (calls_ - agreed_calls_);
    agreed_nanoseconds_ = spent;
    agreed_calls_ = calls_;
  }
  if (std::exchange(has_trial_ended_, false)) {
    std::array<AgreedTurn, 2> turns{};
    for (AgreedTurn& turn : turns) {
      turn.pace = static_cast<double>(vote.take(whose_time())) * pace_unit;
      turn.work = static_cast<double>(vote.take(Vote::Of::most));
    }
    if (results_.size() > 1) {
      judge(turns[0], turns[1], vote_nanoseconds);
    }
  }
  if (const std::int64_t wait = next_trial_at_nanoseconds_ - agreed_nanoseconds_;
      wait > 0 || nanoseconds_per_call_ == 0) {
    const std::int64_t calls = nanoseconds_per_call_ != 0 ? wait / nanoseconds_per_call_ : 0;
    // A few calls say little of the next many.
    const std::int64_t most_calls = std::min(16 * calls_, rules_.most_calls_at_rest);
    enter_stage(Stage::rest, calls_ + std::max(rules_.least_calls_at_rest,
                                               std::min(calls + calls / 8, most_calls)));
    return runner_index() != runner_before;
  }
  if (results_.size() == 1) {
    for (const Entrant& rival : list_rivals()) {
      results_.push_back({rival});
    }
    challenger_ = 1;
  }
  if (results_.size() > 1) {
    start_trial();
  }
  return runner_index() != runner_before;
}

void Race::start_afresh() {
  assert(awaits_vote());
  results_.resize(1);
  champion_ = challenger_ = 0;
  wins_in_a_row_ = 0;
}

void Race::start_trial() {
  assert(challenger_ != champion_);
  calls_per_turn_ = std::clamp(rules_.nanoseconds_per_turn / nanoseconds_per_call_,
                               least_calls_per_turn_, longest_turn);
  enter_stage(Stage::challengers_turn, calls_ + calls_per_turn_);
}

/// It uses no function of the maths library, which might round differently on another host.
void Race::judge(AgreedTurn challengers, AgreedTurn champions, std::int64_t vote_nanoseconds) {
  const bool is_fair = challengers.pace > 0 && champions.pace > 0 &&
                       challengers.work < most_unequal_work * champions.work &&
                       champions.work < most_unequal_work * challengers.work;
  const double share = champions.pace > 0 ? challengers.pace / champions.pace : 1;
  const bool may_win = results_[challenger_].entrant.may_win;
  if (is_fair) {
    for (const auto& [index, turn] :
         {std::pair{challenger_, challengers}, {champion_, champions}}) {
      std::vector<double>& paces = results_[index].paces;
      if (paces.size() == remembered_trials) {
        paces.erase(paces.begin());
      }
      paces.push_back(turn.pace);
    }
  } else {
    // Longer turns are likelier to hold the program's usual mix of sizes.
    least_calls_per_turn_ = std::min(4 * calls_per_turn_, longest_turn);
  }
  if (is_fair && may_win && share < winning_share) {
    were_all_routs_ = were_all_routs_ && share < routing_share;
    if (++wins_in_a_row_ < (were_all_routs_ ? routs_to_take_over : wins_to_take_over)) {
      return;  // The next trial follows at once.
    }
    champion_ = challenger_;
  }
  wins_in_a_row_ = 0;
  were_all_routs_ = true;
  // The two turns took 1 + share times what the champion's did. One that may not win is all loss.
  const double champions_turn =
      static_cast<double>(nanoseconds_per_call_ * calls_per_turn_) * 2 / (1 + share);
  plan_next_trial(champions_turn * (may_win ? std::max(0.0, share - 1) : share) +
                  2 * static_cast<double>(vote_nanoseconds));
}

void Race::plan_next_trial(double lost_nanoseconds) {
  std::int64_t wait = whole(static_cast<double>(rules_.thrift) * lost_nanoseconds);
  if (++challengers_tried_ % (results_.size() - 1) == 0 && rules_.thrift != 0) {
    wait = std::max(wait, std::min(agreed_nanoseconds_, longest_wait_for_trial_nanoseconds));
  }
  next_trial_at_nanoseconds_ = agreed_nanoseconds_ + wait;
  do {
    challenger_ = (challenger_ + 1) % results_.size();
  } while (challenger_ == champion_);
}

double Race::Result::pace() const { return paces.empty() ? 0 : median_of(paces); }

double Race::Result::doubt_of_pace() const {
  if (paces.size() < 2) {
    return pace() / 3;
  }
  const Quartiles quartiles = quartiles_of(paces);
  return 2 * (quartiles.high - quartiles.low) / std::sqrt(paces.size());
}

/// What the calls would have taken on `other` alone, less what they took.
double Race::seconds_saved_against(const Result& other) const {
  double nanoseconds = 0;
  for (const Result& result : results_) {
    const double work =
        result.work +
        (&result == &results_[runner_index()] ? static_cast<double>(work_of_runner_) : 0);
    if (!result.paces.empty()) {
      nanoseconds += work * ((result.entrant.may_win ? other.pace() : 0) - result.pace());
    }
  }
  return nanoseconds * 1e-9;
}

Gain Race::gain() const {
  const auto native = std::ranges::find_if(
      results_, [](const Result& any) { return any.entrant.way == Entrant::Way::native; });
  if (native == results_.end() || native->paces.empty()) {
    return {};
  }
  // Times that may be mostly waits show a difference only if all trials agree on it.
  const std::vector<double>& own = results_.front().paces;
  const bool are_apart = native->paces.size() > 1 && !own.empty() &&
                         (std::ranges::max(own) < std::ranges::min(native->paces) ||
                          std::ranges::max(native->paces) < std::ranges::min(own));
  if (!rules_.do_ranks_meet && !are_apart) {
    return {};
  }
  const Result& champion = results_[champion_];
  const double work =
      static_cast<double>(total_work()) - (native->entrant.may_win ? native->work : 0);
  const double pace_doubt =
      &champion == &*native ? 0 : std::hypot(native->doubt_of_pace(), champion.doubt_of_pace());
  return {.seconds = seconds_saved_against(*native),
          .doubt_seconds = work * pace_doubt * 1e-9,
          .compared_seconds = work * champion.pace() * 1e-9};
}

std::size_t Race::fastest_index() const {
  constexpr double clearly_faster = 0.9;
  for (std::size_t index = 0; index < results_.size(); ++index) {
    if (const Result& result = results_[index];
        !result.entrant.may_win && !result.paces.empty() &&
        result.pace() < clearly_faster * results_[champion_].pace()) {
      return index;
    }
  }
  return champion_;
}

double Race::forgone_seconds() const {
  return std::max(0.0, -seconds_saved_against(results_[fastest_index()]));
}

}  // namespace tutti
