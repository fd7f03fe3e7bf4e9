#include "runtime/contest.hpp"

#include <algorithm>
#include <bit>
#include <chrono>

#include "runtime/floating_point.hpp"
#include "runtime/team.hpp"

namespace tutti {
namespace {

/// In the others, ranks may not know each other's sizes. Each sender then races by itself, among
/// ways of copying that no receiver needs to know of.
bool is_raced_together(Collective collective) {
  return !lacks_common_size(collective) && (reduces(collective) || !is_rooted(collective));
}

Race::Rules rules_for(const Team& team, const PlannedCall& planned) {
  if (team.context().settings().races == Races::often) {
    return {.calls_before_first_duel = 1, .thrift = 0};
  }
  // Some milliseconds of calls, beside which it costs little to price and plan the challengers.
  constexpr std::uint64_t bytes_before_duel = 32 << 20;
  constexpr std::uint64_t bytes_per_start_up = 4096;
  constexpr std::uint64_t fewest_calls = 128;
  const std::uint64_t bytes = is_raced_together(planned.call.collective)
                                  ? planned.decision->sizes.most
                                  : planned.call.bytes;
  const std::uint64_t slowness = team.planner()->layout()->host_count() > 1 ? 8 : 1;
  return {.calls_before_first_duel = static_cast<std::int64_t>(std::max(
              fewest_calls, bytes_before_duel / slowness /
                                (std::min(bytes, bytes_before_duel) + bytes_per_start_up))),
          .timed_calls = bytes <= 2 * Contest::rendezvous_bytes ? 3U : 1U};
}

/// Times the native call, and leaves the buffers fit for the same call to be made again.
void call_beside(const Team& team, const Call& call, const std::function<void()>& timed_call) {
  const int blocks = !call.is_in_place ? 0 : sends_to_each(call.collective) ? team.size() : 1;
  std::vector<std::vector<std::byte>> inputs;
  for (int block = 0; block < blocks; ++block) {
    std::vector<std::byte>& input = inputs.emplace_back(call.input.size(block));
    call.input.read(block, 0, input.size(), input.data());
  }
  timed_call();
  for (int block = 0; block < blocks; ++block) {
    const std::vector<std::byte>& input = inputs[static_cast<std::size_t>(block)];
    call.input.write(block, 0, input.size(), input.data());
  }
}

}  // namespace

Contest::Contest(const Team& team, const PlannedCall& planned)
    : race(rules_for(team, planned)), planner_(team.planner()) {}

std::optional<int> Contest::class_of(const Team& team, const PlannedCall& planned) {
  const Call& call = planned.call;
  if (!planned.decision->is_raced || call.is_empty()) {
    return std::nullopt;
  }
  if (!is_raced_together(call.collective)) {
    const bool sends = call.input.block_bytes >= rendezvous_bytes && team.size() > 1;
    return sends ? std::optional{static_cast<int>(std::bit_width(call.bytes))} : std::nullopt;
  }
  // A verdict holds every rank up, which a short call that returns at once must not do.
  const bool waits =
      all_hear_from_all(call.collective) || planned.decision->sizes.least >= rendezvous_bytes;
  return waits ? std::optional{0} : std::nullopt;
}

void Contest::call_entrants(Team& team, const PlannedCall& planned) {
  const Demand& demand = planned.demand;
  const bool is_together = is_raced_together(demand.collective);
  Context& context = team.context();
  const bool is_measuring = context.is_reporting() || !context.settings().learn_file.empty();
  const auto enter = [&](const Decision& decision, bool may_win) {
    entrants_.push_back({.decision = &decision});
    race.enter(may_win);
  };
  enter(*planned.decision, true);
  if (is_together && demand.may_race_native && demand.native_objection.empty()) {
    // Its order of operations is its own, so it may only take calls whose bits no order changes.
    const bool may_win = demand.order == Order::any && planned.decision->is_by_model;
    if (may_win || is_measuring) {
      native_ = entrants_.size();
      enter(planner_->raced(demand, *planned.decision, {}), may_win);
    }
  }
  if (planned.decision->is_by_model) {
    for (const Pick& rival : planner_->rivals_of(demand, *planned.decision, is_together)) {
      enter(planner_->raced(demand, *planned.decision, rival), true);
    }
  }
  if (is_together && planned.decision->is_by_model) {
    scope_ = planner_->scope_of(demand);
  }
  if (is_measuring && is_together) {
    context.keep(shared_from_this());
  }
}

const PlannedCall& Contest::entrants_call(const Team& team, std::size_t entrant,
                                          const PlannedCall& planned) {
  if (entrant == Race::favourite) {
    return planned;
  }
  PlannedCall& own = entrants_[entrant];
  const bool has_plan =
      own.plan && own.call.root == planned.call.root && own.is_overlaid == planned.is_overlaid;
  own.call = planned.call;
  own.demand = planned.demand;
  own.kind = planned.kind;
  own.is_overlaid = planned.is_overlaid;
  if (own.decision->path == Path::schedule && !has_plan) {
    own.plan = planner_->plan(own, team.rank());
  }
  team.plan(own);
  return own;
}

Contest::Result Contest::run(Team& team, const PlannedCall& planned,
                             const std::function<void()>& call_native) {
  using Clock = std::chrono::steady_clock;
  if (entrants_.empty()) {
    call_entrants(team, planned);
  }
  const bool is_timed = race.is_in_duel();
  std::chrono::nanoseconds time{};
  const auto timed = [&](auto action) {
    const Clock::time_point start = is_timed ? Clock::now() : Clock::time_point{};
    action();
    time = is_timed ? Clock::now() - start : time;
  };
  Result result{};
  const auto run_by = [&](std::size_t entrant) {
    const PlannedCall& call = entrants_call(team, entrant, planned);
    result = {team.run(call), call.decision};
    if (call.decision->is_native()) {
      call_native();
    }
  };
  if (const std::size_t runner = race.runner(); race.may_win(runner)) {
    timed([&] { run_by(runner); });
  } else {
    team.log_before(planned, [&] { call_beside(team, planned.call, [&] { timed(call_native); }); });
    run_by(race.champion());
  }
  if (race.count(time.count())) {
    end_duel(team, planned);
  }
  return result;
}

void Contest::end_duel(Team& team, const PlannedCall& planned) {
  const DefaultFloatingPoint environment;
  const Collective collective = planned.call.collective;
  // The rank that came last waited for nobody, so its time is the call's own.
  if (is_raced_together(collective) && all_hear_from_all(collective)) {
    team.agree(race.samples(), Op::min);
  } else if (is_raced_together(collective)) {
    team.agree(race.samples(), Op::sum);
    for (std::int64_t& sample : race.samples()) {
      sample /= team.size();
    }
  }
  race.judge();
}

std::optional<double> Contest::saved_seconds() const {
  if (!native_ || race.seconds_of(*native_) == 0) {
    return std::nullopt;
  }
  return static_cast<double>(race.calls()) * race.seconds_of(*native_) - race.total_seconds();
}

std::size_t Contest::fastest() const {
  constexpr double clear_lead = 0.9;
  const bool is_native_faster =
      native_ && !race.may_win(*native_) && race.seconds_of(*native_) != 0 &&
      race.seconds_of(*native_) < clear_lead * race.seconds_of(race.champion());
  return is_native_faster ? *native_ : race.champion();
}

double Contest::forgone_seconds() const {
  return rule() ? std::max(0.0, race.total_seconds() -
                                    static_cast<double>(race.calls()) * race.seconds_of(fastest()))
                : 0;
}

std::optional<Rule> Contest::rule() const {
  if (!scope_ || race.seconds_of(race.champion()) == 0) {
    return std::nullopt;
  }
  const Decision& decision = *entrants_[fastest()].decision;
  return Rule{*scope_, is_sized(scope_->collective) ? decision.sizes : Range{}, decision.pick};
}

}  // namespace tutti
