#include "runtime/tune/tuner.hpp"

namespace tutti {
namespace {

/// From here on, a sender waits for its receiver under any MPI, and lending can pay.
constexpr std::uint64_t rendezvous_bytes = (64 << 10) + 1;

}  // namespace

Tuner::~Tuner() {
  for (const auto& [kind, entry] : races_) {
    if (entry.ticket) {
      findings_.close(*entry.ticket);
    }
  }
}

Race::Rules Tuner::rules_for(const Demand& demand) const {
  Race::Rules rules;
  rules.do_ranks_meet = demand.form == CallForm::blocking && all_hear_from_all(demand.collective) &&
                        !lacks_common_size(demand.collective);
  if (!settings().report_file.empty()) {
    // Its verdict needs several trials of the native MPI, even in a short job.
    rules.thrift /= 4;
  }
  if (settings().races == Races::often) {
    rules.least_calls_at_rest = rules.most_calls_at_rest = 2;
    rules.nanoseconds_before_first_trial = rules.nanoseconds_per_turn = rules.thrift = 0;
  } else if (!rules.do_ranks_meet) {
    // Senders that can run ahead show their lasting pace only in a long turn.
    rules.nanoseconds_per_turn *= 4;
    // Where a race has all sizes, the next calls may be far dearer than the last.
    rules.most_calls_at_rest /= 8;
  }
  return rules;
}

std::shared_ptr<Race> Tuner::race_for(const Demand& demand, const Decision& decision,
                                      const Call& call, bool vetoes_native) {
  // A checked or watched call keeps to one way.
  if (settings().races == Races::off || settings().verify || settings().timeout_seconds > 0 ||
      demand.form == CallForm::persistent || planner_.layout()->rank_count() == 1 ||
      !planner_.reason_to_pass_all(demand).empty()) {
    return nullptr;
  }
  const bool has_all_sizes = may_differ_in_size(demand.collective);
  if (!has_all_sizes && (call.is_empty() || decision.is_native())) {
    return nullptr;
  }
  const auto [place, is_new] =
      races_.try_emplace({demand, has_all_sizes ? Range::unbounded : decision.sizes.most});
  Entry& entry = place->second;
  if (is_new) {
    entry.decision = has_all_sizes ? nullptr : &decision;
    entry.is_by_model =
        has_all_sizes ? planner_.leaves_all_sizes_to_model(demand) : decision.is_by_model;
    // Only a report has use for the times of calls that must stay as they are.
    if (entry.is_by_model || !settings().report_file.empty()) {
      entry.race = std::make_shared<Race>(rules_for(demand));
    }
  }
  entry.vetoes_native = entry.vetoes_native || vetoes_native;
  return entry.race;
}

std::vector<Entrant> Tuner::list_rivals(const Demand& demand, Entry& entry) {
  using enum Entrant::Way;
  const bool is_blocking = demand.form == CallForm::blocking;
  const bool is_measuring =
      !settings().report_file.empty() || (entry.is_by_model && !settings().learn_file.empty());
  std::vector<Entrant> rivals;
  if (demand.may_race_native && demand.native_fault.empty() && !entry.is_native_barred) {
    // Its order of operations is its own, so it may only take calls whose bits no order changes.
    const bool may_win = entry.is_by_model && demand.order == Order::any;
    // In a sparse call that is made twice, a rank would wait for its neighbours' neighbours too.
    const bool may_run_twice =
        is_blocking && (is_rooted(demand.collective) || !lacks_common_size(demand.collective));
    if (may_win || (is_measuring && may_run_twice)) {
      rivals.push_back({.way = native, .may_win = may_win});
    }
  }
  if (entry.is_by_model && entry.decision == nullptr) {
    // Each sender copies as it likes, so ranks need not agree on a size for this.
    if (planner_.job().can_read_peers && planner_.layout()->most_ranks_per_host() > 1) {
      rivals.push_back({.way = other_copying});
    }
  } else if (entry.is_by_model && (all_hear_from_all(demand.collective) ||
                                   entry.decision->sizes.least >= rendezvous_bytes)) {
    // In a short call that ranks may leave early, another algorithm might wait where MPIs do not.
    for (const Pick& pick : planner_.rivals_of(demand, *entry.decision)) {
      rivals.push_back({.way = other_algorithm, .pick = pick});
    }
  }
  if (is_measuring && !entry.ticket) {
    std::optional<Rule> rule;
    // A table's rules name blocking calls, and none that have edges.
    if (entry.is_by_model && is_blocking && !has_edges(demand.collective)) {
      const bool has_sizes = entry.decision != nullptr && is_sized(demand.collective);
      rule = Rule{planner_.scope_of(demand), has_sizes ? entry.decision->sizes : Range{}};
    }
    entry.ticket = findings_.follow({entry.race, rule});
  }
  return rivals;
}

const Decision& Tuner::decision_of(const Entrant& entrant, const Demand& demand,
                                   const Decision& decision) {
  if (entrant.way == Entrant::Way::as_decided) {
    return decision;
  }
  if (entrant.way != Entrant::Way::other_copying) {
    return planner_.replace(demand, decision, entrant.pick);
  }
  const Pick& pick = decision.pick;
  if (decision.is_native() || pick.algorithm->is_short || decision.sizes.most < rendezvous_bytes) {
    return decision;
  }
  return planner_.replace(
      demand, decision,
      {pick.algorithm, pick.parameters.with({{Key::copies, decision.pace.lends ? 2 : 1}})});
}

void Tuner::propose(Vote& vote, std::int64_t last_vote_nanoseconds) {
  vote.put(Vote::Of::least, last_vote_nanoseconds);
  for (auto& [kind, entry] : races_) {
    if (entry.race && entry.race->awaits_vote()) {
      vote.put(Vote::Of::most, entry.vetoes_native ? 1 : 0);
      vote.put(Vote::Of::least, entry.race->total_work());
      vote.put(Vote::Of::most, entry.race->total_work());
      entry.race->propose(vote);
    }
  }
}

bool Tuner::conclude(Vote& vote) {
  const std::int64_t vote_nanoseconds = vote.take(Vote::Of::least);
  bool has_runner_changed = false;
  for (auto& race : races_) {
    if (Entry& entry = race.second; entry.race && entry.race->awaits_vote()) {
      const Demand& demand = race.first.demand;
      const bool is_vetoed = vote.take(Vote::Of::most) != 0;
      const std::int64_t least_work = vote.take(Vote::Of::least);
      // Not every MPI forgives ranks that differ in sizes which should be the same.
      const bool do_sizes_differ =
          vote.take(Vote::Of::most) != least_work && !lacks_common_size(demand.collective);
      if ((is_vetoed || do_sizes_differ) && !std::exchange(entry.is_native_barred, true)) {
        entry.race->start_afresh();
        has_runner_changed = true;
      }
      const auto rivals = [&] { return list_rivals(demand, entry); };
      has_runner_changed =
          entry.race->conclude(vote, vote_nanoseconds, rivals) || has_runner_changed;
    }
  }
  return has_runner_changed;
}

}  // namespace tutti
