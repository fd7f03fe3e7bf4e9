#include "runtime/contest.hpp"

#include <algorithm>
#include <bit>
#include <chrono>

#include "runtime/floating_point.hpp"
#include "runtime/team.hpp"

namespace tutti {
namespace {

/// A call's work is its bytes, and as many more as take the time of its start-up.
constexpr std::int64_t bytes_per_start_up = 4096;
/// Mean work that differs by this factor makes a new phase. A race takes a heat for unusual only
/// beyond that.
constexpr double least_change_of_phase = 1.4;

/// Charges its lifetime to the report's time saved.
class OwnCost {
 public:
  explicit OwnCost(const Team& team) : statistics_(team.context().statistics()) {}
  OwnCost(const OwnCost&) = delete;
  OwnCost& operator=(const OwnCost&) = delete;
  ~OwnCost() { statistics_.add_overhead(ticks() - start_); }
  /// After a wait for a late rank.
  void start_afresh() { start_ = ticks(); }

 private:
  Statistics& statistics_;
  std::uint64_t start_ = ticks();
};

bool races_often(const Team& team) { return team.context().settings().races == Races::often; }

bool has_native_rival(const Demand& demand) {
  return demand.may_race_native && demand.native_objection.empty();
}

/// A ballot makes no rank wait that is fewer calls ahead than this. Open MPI lets it be some 125.
std::int64_t calls_between_steps(const Team& team) { return races_often(team) ? 64 : 256; }

Race::Rules rules_for(const Team& team, std::uint64_t bytes, bool has_ballots) {
  if (races_often(team)) {
    return {.calls_before_first_duel = 1, .thrift = 0};
  }
  // Some milliseconds of calls, beside which it costs little to price and plan the challengers.
  constexpr std::uint64_t bytes_before_duel = 32 << 20;
  constexpr std::uint64_t fewest_calls = 256;
  const std::uint64_t slowness = team.planner()->layout()->host_count() > 1 ? 8 : 1;
  Race::Rules rules{
      .calls_before_first_duel = static_cast<std::int64_t>(
          std::max(fewest_calls, bytes_before_duel / slowness /
                                     (std::min(bytes, bytes_before_duel) + bytes_per_start_up)))};
  if (has_ballots) {
    // Heats of 12 and 240 calls hold whole cycles of most programs that alternate sizes or roots.
    const bool is_eager = bytes < Contest::rendezvous_bytes;
    rules.calls_per_turn = is_eager ? 3 : 1;
    rules.calls_per_turn_to_confirm = is_eager ? 60 : 6;
    rules.has_waits = true;
  }
  return rules;
}

/// Times the native call, and leaves the buffers fit for the same call to be made again.
void call_beside(const Team& team, const Call& call, std::vector<std::byte>& kept,
                 const std::function<void()>& timed_call) {
  const int blocks = !call.is_in_place ? 0 : sends_to_each(call.collective) ? team.size() : 1;
  const auto for_each_block = [&](auto action) {
    std::size_t start = 0;
    for (int block = 0; block < blocks; start += call.input.size(block++)) {
      action(block, start, call.input.size(block));
    }
    return start;
  };
  kept.resize(for_each_block([](int, std::size_t, std::size_t) {}));
  for_each_block([&](int block, std::size_t start, std::size_t bytes) {
    call.input.read(block, 0, bytes, kept.data() + start);
  });
  timed_call();
  for_each_block([&](int block, std::size_t start, std::size_t bytes) {
    call.input.write(block, 0, bytes, kept.data() + start);
  });
}

}  // namespace

Contest::Kind Contest::kind_of(const PlannedCall& planned, CallForm form) {
  const Collective collective = planned.call.collective;
  if (form == CallForm::nonblocking) {
    return Kind::in_flight;
  }
  if (may_differ_in_size(collective)) {
    return Kind::any_size;
  }
  return all_hear_from_all(collective) || planned.decision->sizes.least >= rendezvous_bytes
             ? Kind::waiting
             : Kind::early;
}

std::optional<std::size_t> Contest::place_of(const Team& team, const PlannedCall& planned,
                                             CallForm form) {
  const Collective collective = planned.call.collective;
  if (form == CallForm::blocking && !may_differ_in_size(collective)) {
    return planned.decision->is_raced && !planned.call.is_empty()
               ? std::optional{place_of(*planned.decision)}
               : std::nullopt;
  }
  // Nothing here may rest on the decision, which rests on this rank's own size.
  if (!allows_races(team.context().settings()) || team.size() == 1) {
    return std::nullopt;
  }
  if (form == CallForm::blocking) {
    return 2 * index_of(collective) + (planned.demand.may_race_native ? 1 : 0);
  }
  const bool is_open = may_differ_in_size(collective) || planned.decision->is_by_model;
  return is_open && has_native_rival(planned.demand) && planned.demand.order == Order::any
             ? std::optional{2 * names_per_form + index_of(collective)}
             : std::nullopt;
}

Contest::Contest(const Team& team, const PlannedCall& planned, Kind kind)
    : kind_(kind), planner_(team.planner()), vetoes_native_(planned.vetoes_native) {
  if (has_all_sizes()) {
    plain_bytes_ = kind == Kind::any_size ? rendezvous_bytes : SIZE_MAX;
    // The first ballot finds the size that the rules go by.
    race_.set_alarm(races_often(team) ? 1 : 2 * calls_between_steps(team));
  } else {
    race_.restart(
        rules_for(team, kind == Kind::sender ? planned.call.bytes : planned.decision->sizes.most,
                  has_ballots()));
  }
}

void Contest::call_entrants(Team& team, const PlannedCall& planned) {
  const OwnCost cost{team};
  const Demand& demand = planned.demand;
  Context& context = team.context();
  const std::optional<Pick>& forced = planner_->forced()[index_of(demand.collective)];
  const Collective chosen = chosen_as(demand.collective);
  const bool is_by_model = may_differ_in_size(chosen)
                               ? !forced && !planner_->forced()[index_of(chosen)] &&
                                     planner_->first_rule({chosen}) == nullptr
                               : planned.decision->is_by_model;
  const bool is_measuring =
      kind_ != Kind::sender &&
      (context.is_reporting() || (is_by_model && !context.settings().learn_file.empty()));
  const auto enter = [&](const Decision& decision, bool may_win) {
    entrants_.push_back({.decision = &decision});
    race_.enter(may_win);
  };
  enter(*planned.decision, true);
  if (kind_ != Kind::sender && has_native_rival(demand) &&
      !(forced && forced->algorithm == nullptr)) {
    // Its order of operations is its own, so it may only take calls whose bits no order changes.
    const bool may_win = demand.order == Order::any && is_by_model;
    if (may_win || (is_measuring && kind_ != Kind::in_flight)) {
      native_ = entrants_.size();
      enter(planner_->raced(demand, *planned.decision, {}), may_win);
    }
  }
  if (is_by_model && !has_ballots()) {
    for (const Pick& rival :
         planner_->rivals_of(demand, *planned.decision, kind_ == Kind::waiting)) {
      enter(planner_->raced(demand, *planned.decision, rival), true);
    }
  }
  if (entrants_.size() == 1) {
    return race_.call_off();
  }
  // A table's rules name blocking calls, and none that have edges.
  if (kind_ != Kind::sender && kind_ != Kind::in_flight && !has_edges(demand.collective) &&
      is_by_model) {
    scope_ = planner_->scope_of(demand);
  }
  if (is_measuring) {
    context.keep(shared_from_this());
  }
}

const PlannedCall& Contest::entrants_call(const Team& team, std::size_t entrant,
                                          const PlannedCall& planned) {
  if (kind_ == Kind::any_size || entrants_[entrant].decision == planned.decision) {
    return planned;
  }
  PlannedCall& own = entrants_[entrant];
  const bool has_plan =
      own.plan && own.call.root == planned.call.root && own.is_overlaid == planned.is_overlaid;
  own.call = planned.call;
  own.demand = planned.demand;
  own.kind = planned.kind;
  own.digest = planned.digest;
  own.is_overlaid = planned.is_overlaid;
  if (own.decision->path == Path::schedule && !has_plan) {
    const OwnCost cost{team};
    own.plan = planner_->plan(own, team.rank());
  }
  team.plan(own);
  return own;
}

void Contest::prepare(Team& team, const PlannedCall& planned) {
  if (entrants_.empty()) {
    call_entrants(team, planned);
  }
  // A duel ends in a ballot of its own.
  if (!race_.has_alarm_rung() || race_.is_in_duel()) {
    return;
  }
  if (kind_ != Kind::in_flight) {
    return step_ballot(team, planned);
  }
  race_.adjourn();
  race_.set_alarm(Race::never);
  awaits_meeting_ = true;
  team.ask_for_meeting();
}

std::int64_t Contest::work_of(const Call& call) const {
  return has_all_sizes() ? static_cast<std::int64_t>(call.bytes) + bytes_per_start_up : 1;
}

Contest* Contest::senders_contest(const Team& team, const PlannedCall& planned) {
  if (kind_ != Kind::any_size || !planned.decision->is_raced ||
      planned.call.input.block_bytes < rendezvous_bytes) {
    return nullptr;
  }
  std::unique_ptr<Contest>& contest =
      senders_[{planned.decision, static_cast<int>(std::bit_width(planned.call.bytes))}];
  if (!contest) {
    contest = std::make_unique<Contest>(team, planned, Kind::sender);
  }
  return contest.get();
}

Contest::Result Contest::run_by(std::size_t entrant, Team& team, const PlannedCall& planned,
                                const std::function<void()>& call_native) {
  if (entrant == native_) {
    team.pass(planned, CallForm::blocking);
    call_native();
    return {Outcome::native, entrants_[entrant].decision};
  }
  if (Contest* own = senders_contest(team, planned);
      own != nullptr && !own->count_if_plain(planned.call)) {
    return own->run(team, planned, call_native);
  }
  const PlannedCall& call = entrants_call(team, entrant, planned);
  const Outcome outcome = team.run(call);
  if (outcome == Outcome::native) {
    call_native();
  }
  return {outcome, call.decision};
}

Contest::Result Contest::run(Team& team, const PlannedCall& planned,
                             const std::function<void()>& call_native) {
  using Clock = std::chrono::steady_clock;
  prepare(team, planned);
  const bool is_timed = race_.is_in_duel();
  std::chrono::nanoseconds time{};
  const auto timed = [&](auto action) {
    const Clock::time_point start = is_timed ? Clock::now() : Clock::time_point{};
    action();
    time = is_timed ? Clock::now() - start : time;
  };
  Result result{};
  if (const std::size_t runner = race_.runner(); race_.may_win(runner)) {
    timed([&] { result = run_by(runner, team, planned, call_native); });
  } else {
    team.log_before(planned, [&] {
      call_beside(team, planned.call, kept_input_, [&] { timed(call_native); });
    });
    result = run_by(race_.champion(), team, planned, call_native);
  }
  if (race_.count(time.count(), work_of(planned.call))) {
    end_duel(team, planned.call.collective);
  }
  return result;
}

Contest::Start Contest::start(Team& team, const PlannedCall& planned) {
  prepare(team, planned);
  Start start{.is_native = race_.runner() == native_};
  if (race_.is_in_duel()) {
    start.lap = stopwatch_.start(race_, work_of(planned.call));
  }
  if (race_.count(0, 0)) {
    end_duel(team, planned.call.collective);
  }
  return start;
}

void Contest::meet(Team& team) {
  if (std::exchange(awaits_meeting_, false)) {
    const OwnCost cost{team};
    stopwatch_.read(race_.samples());
    std::vector<std::int64_t> numbers = open_ballot();
    team.agree(numbers, Op::sum);
    close_ballot(team, numbers);
  }
}

void Contest::refuse(Team& team, const PlannedCall& planned) {
  if (has_ballots()) {
    prepare(team, planned);
    refused_at_ = team.channel().number.sequence;
  }
}

void Contest::count_if_refused(std::uint64_t sequence) {
  if (refused_at_ == sequence && race_.count(0)) {
    race_.set_alarm(race_.calls());
  }
}

void Contest::end_duel(Team& team, Collective collective) {
  kept_input_ = std::vector<std::byte>{};
  if (has_ballots()) {
    return race_.set_alarm(race_.calls());
  }
  const OwnCost cost{team};
  const DefaultFloatingPoint environment;
  // The rank that came last waited for nobody, so its time is the call's own.
  if (kind_ == Kind::waiting && all_hear_from_all(collective)) {
    team.agree(race_.samples(), Op::min);
  } else if (kind_ == Kind::waiting) {
    team.agree(race_.samples(), Op::sum);
    for (std::int64_t& sample : race_.samples()) {
      sample /= team.size();
    }
  }
  resume(team);
}

void Contest::resume(Team& team) {
  race_.resume();
  const std::size_t champion = race_.champion();
  if (kind_ == Kind::waiting && champion != native_ &&
      entrants_[champion].decision != (winner_ != nullptr ? winner_ : entrants_[0].decision)) {
    winner_ = entrants_[champion].decision;
    team.void_plans();
  }
  const bool is_planned =
      champion == Race::favourite || (kind_ == Kind::waiting && champion != native_);
  plain_bytes_ = !is_planned ? 0 : kind_ == Kind::any_size ? rendezvous_bytes : SIZE_MAX;
}

/// This rank's numbers: its samples, its veto, and its calls' mean size.
std::vector<std::int64_t> Contest::open_ballot() {
  race_.adjourn();
  calls_in_period_ = race_.calls() - std::exchange(period_start_, race_.calls());
  std::vector<std::int64_t> numbers{race_.samples().begin(), race_.samples().end()};
  numbers.push_back(vetoes_native_ ? 1 : 0);
  numbers.push_back(static_cast<std::int64_t>(std::exchange(bytes_in_period_, 0)) /
                    calls_in_period_);
  return numbers;
}

void Contest::step_ballot(Team& team, const PlannedCall& planned) {
  OwnCost cost{team};
  if (!ballot_) {
    const auto bytes = static_cast<std::int64_t>(bytes_in_period_);
    ballot_ = std::make_unique<Ballot>(*team.context().native().post, team.reach().job_ranks,
                                       team.rank(), team.channel().call, bytes, open_ballot());
  }
  const auto wait = [&](int rank, const std::function<bool()>& has_come) {
    team.await_before(planned, has_come, rank);
    cost.start_afresh();
  };
  if (!ballot_->step(wait)) {
    return race_.set_alarm(race_.calls() + calls_between_steps(team));
  }
  const std::unique_ptr<Ballot> ballot = std::move(ballot_);
  // The program's ranks differ in sizes that should be the same, which not every MPI forgives.
  if (kind_ == Kind::any_size && !ballot->is_unanimous() &&
      !lacks_common_size(planned.call.collective)) {
    race_.call_off();
    return resume(team);
  }
  close_ballot(team, ballot->sums());
}

void Contest::close_ballot(Team& team, std::span<const std::int64_t> sums) {
  const DefaultFloatingPoint environment;
  std::ranges::transform(sums.first(race_.samples().size()), race_.samples().begin(),
                         [&](std::int64_t sum) { return sum / team.size(); });
  if (kind_ == Kind::early) {
    race_.set_alarm(Race::never);
    return resume(team);
  }
  if (const bool is_vetoed = sums[race_.samples().size()] != 0; is_vetoed) {
    race_.call_off();
    return resume(team);
  }
  const std::int64_t bytes = sums.back() / team.size();
  Race::Rules rules = rules_for(team, static_cast<std::uint64_t>(bytes), true);
  const std::int64_t period = rules.calls_before_first_duel;
  constexpr std::int64_t growth = 8;
  race_.set_alarm(race_.calls() +
                  std::clamp(race_.calls_since_start() / growth, period, growth * period));
  rules.usual_work = static_cast<double>(bytes + bytes_per_start_up);
  if (rules.usual_work < work_in_phase_ * least_change_of_phase &&
      rules.usual_work > work_in_phase_ / least_change_of_phase) {
    return resume(team);
  }
  const bool is_first_phase = std::exchange(work_in_phase_, rules.usual_work) == 0;
  // A table's rule would hold for all phases.
  if (!is_first_phase && fastest() != native_) {
    scope_.reset();
  }
  saved_in_past_phases_ = saved_seconds();
  rules.calls_before_first_duel = std::max<std::int64_t>(0, period - calls_in_period_);
  race_.restart(rules);
}

std::optional<double> Contest::saved_seconds() const {
  if (!native_ || race_.seconds_of(*native_) == 0) {
    return native_ && race_.has_had_duel() ? saved_in_past_phases_.value_or(0)
                                           : saved_in_past_phases_;
  }
  return saved_in_past_phases_.value_or(0) +
         static_cast<double>(race_.calls_since_start()) * race_.seconds_of(*native_) -
         race_.total_seconds();
}

std::size_t Contest::fastest() const {
  constexpr double clear_lead = 0.9;
  const bool is_native_faster =
      native_ && !race_.may_win(*native_) && race_.seconds_of(*native_) != 0 &&
      race_.seconds_of(*native_) < clear_lead * race_.seconds_of(race_.champion());
  return is_native_faster ? *native_ : race_.champion();
}

double Contest::forgone_seconds() const {
  return rule() ? std::max(0.0,
                           race_.total_seconds() - static_cast<double>(race_.calls_since_start()) *
                                                       race_.seconds_of(fastest()))
                : 0;
}

std::optional<Rule> Contest::rule() const {
  if (!scope_ || race_.seconds_of(race_.champion()) == 0 ||
      (kind_ == Kind::any_size && fastest() != native_)) {
    return std::nullopt;
  }
  const Decision& decision = *entrants_[fastest()].decision;
  const bool has_sizes = kind_ != Kind::any_size && is_sized(scope_->collective);
  return Rule{*scope_, has_sizes ? decision.sizes : Range{}, decision.pick};
}

}  // namespace tutti
