#include "player.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tutti::test {

Player::Player(const Scenario& scenario, Scheduler& scheduler, Process& process, std::size_t thread,
               std::vector<Tally>& tallies, Totals& totals)
    : scenario_(scenario),
      scheduler_(scheduler),
      dice_(scheduler.dice),
      process_(process),
      thread_(thread),
      program_(scenario.programs[thread]),
      tallies_(tallies),
      totals_(totals) {}

void Player::play() {
  for (; step_ < program_.size(); ++step_) {
    take_step(program_[step_]);
    scheduler_.note_progress(step_);
    if (dice_.one_in(3)) {
      scheduler_.yield();
    }
  }
  open_calls_.clear();
  teams_ = {};
  process_.end_thread();
}

std::string Player::whereabouts() const {
  return fmt::format(
      "rank {}, thread {}: {}{}", process_.native.own_index(), thread_,
      step_ < program_.size() ? fmt::format("step {}", step_) : "at its end",
      is_holding_back_ ? ", which it begins once those have left that need not wait for it" : "");
}

void Player::take_step(const Step& step) {
  using enum Step::Kind;
  const std::shared_ptr<Team>& team = teams_.at(step.team);
  if (step.kind == make_team) {
    this->make_team(step);
  } else if (step.kind == start || step.kind == complete) {
    std::vector<std::size_t> calls = step.calls;
    dice_.shuffle(calls);
    for (const std::size_t made_at : calls) {
      if (const auto found = open_calls_.find(made_at); found != open_calls_.end()) {
        step.kind == start ? this->start(made_at, found->second)
                           : this->complete(made_at, found->second);
      }
    }
  } else if (team && step.kind == force) {
    Forced forced;
    forced[index_of(chosen_as(step.exercise.collective))] = step.forced;
    team->force(forced);
  } else if (team && step.kind == unknown_call) {
    const auto pass = [&] {
      run_natively(*team);
      return 0;
    };
    team->run_unknown(step.exercise.collective, NativeCall::to(pass));
    compare_with_others(*team, 1);
  } else if (team) {
    this->call(step, team);
  }
}

void Player::make_team(const Step& step) {
  Context& context = *process_.context;
  std::shared_ptr<Team>& team = teams_.at(step.team);
  team.reset();
  if (std::ranges::count(step.members, context.own_rank()) != 0) {
    team = std::make_shared<Team>(context, Team::reach_of(context, step.members),
                                  Team::child_id(scenario_.agreed.job_key + thread_, step_));
    team->set_neighbours(neighbours_in(step.exercise.graph, team->rank(), team->size()));
  }
}

void Player::call(const Step& step, const std::shared_ptr<Team>& team) {
  misbehave(*team);
  if (step.late_rank == team->rank()) {
    const RankSet early = free_to_leave(step.exercise, team->rank(), team->size());
    for (is_holding_back_ = true; (tallies_[step_].returned & early) != early;) {
      process_.native.drive();
    }
    is_holding_back_ = false;
  }
  const Exercise exercise = own_version_of(step);
  const std::uint64_t epoch = team->epoch();
  const int native_calls =
      exercise.form == CallForm::blocking ? run_blocking(exercise, *team) : open(exercise, team);
  compare_with_others(*team, native_calls);
  ++totals_.calls;
  totals_.calls_with_slots += team->has_slots() ? 1 : 0;
  totals_.native_calls += native_calls != 0 ? 1 : 0;
  totals_.new_epochs += team->epoch() - epoch;
}

/// Returns how often it has called the native MPI, as `open` does.
int Player::run_blocking(const Exercise& exercise, Team& team) {
  Performance performance{exercise, team};
  int native_calls = 0;
  const auto pass = [&] {
    ++native_calls;
    run_natively(team);
    performance.act_as_native();
    return 0;
  };
  const Outcome outcome = team.run(performance.bind(), NativeCall::to(pass)).outcome;
  performance.check(outcome == Outcome::native ? Outcome::done : outcome);
  return native_calls;
}

int Player::open(const Exercise& exercise, const std::shared_ptr<Team>& team) {
  OpenCall& call = open_calls_[step_];
  call.team = team;
  call.performance = std::make_unique<Performance>(exercise, *team);
  if (spare_flights_.empty()) {
    call.flight = std::make_unique<Flight>();
  } else {
    call.flight = std::move(spare_flights_.back());
    spare_flights_.pop_back();
  }
  call.performance->bind(*call.flight);
  call.is_served = call.flight->open();
  if (exercise.form == CallForm::nonblocking) {
    start(step_, call);
  }
  return call.is_served ? 0 : 1;
}

void Player::start(std::size_t step, OpenCall& call) {
  if (call.round != 0) {
    call.performance->fill(call.round);
  }
  if (call.is_served) {
    call.flight->start();
  } else {
    begin_natively(step, call.round, *call.team);
  }
}

void Player::complete(std::size_t step, OpenCall& call) {
  Engine& engine = process_.context->engine();
  Flight& flight = *call.flight;
  const std::function<bool()> is_over =
      call.is_served ? [&] { return flight.is_over(); } : native_end(step, call.round, *call.team);
  if (dice_.one_in(3)) {
    for (; !is_over(); scheduler_.yield()) {
      call.is_served ? flight.test() : engine.test(nullptr);
    }
  } else if (call.is_served) {
    flight.wait_until(is_over);
  } else {
    engine.wait_until(is_over);
  }
  if (!call.is_served) {
    call.performance->act_as_native();
    scheduler_.sleep(scenario_.native_call_nanoseconds);
  }
  const Outcome outcome = flight.finish();
  call.performance->check(call.is_served ? outcome : Outcome::done);
  ++call.round;
  if (program_[step].exercise.form == CallForm::nonblocking) {
    spare_flights_.push_back(std::move(call.flight));
    open_calls_.erase(step);
  }
}

void Player::compare_with_others(const Team& team, int native_calls) {
  Tally& tally = tallies_[step_];
  const Tally::State own{team.channel().number.sequence, team.channel().call, team.epoch(),
                         native_calls};
  const Tally::State first = tally.first.value_or(own);
  if (own != first) {
    const auto text_of = [](const Tally::State& state) {
      return fmt::format("count {}, hash {:x}, epoch {} and {} native calls", state.count,
                         state.hash_of_calls, state.epoch, state.native_calls);
    };
    throw std::runtime_error{fmt::format("after step {}, rank {} has {}, but another had {}", step_,
                                         process_.native.own_index(), text_of(own),
                                         text_of(first))};
  }
  tally.first = own;
  tally.returned |= only(team.rank());
}

void Player::begin_natively(std::size_t step, std::uint32_t round, const Team& team) {
  tallies_[step].begun_natively[round] |= only(team.rank());
}

std::function<bool()> Player::native_end(std::size_t step, std::uint32_t round,
                                         const Team& team) const {
  const RankSet awaited = awaited_natively(program_[step].exercise, team.rank(), team.size());
  return [awaited, &begun = tallies_[step].begun_natively[round]] {
    return (begun & awaited) == awaited;
  };
}

void Player::run_natively(const Team& team) {
  begin_natively(step_, 0, team);
  for (const std::function<bool()> has_ended = native_end(step_, 0, team); !has_ended();) {
    process_.native.drive();
  }
  scheduler_.sleep(scenario_.native_call_nanoseconds);
}

}  // namespace tutti::test
