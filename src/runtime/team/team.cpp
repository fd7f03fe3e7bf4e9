#include "runtime/team/team.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cassert>
#include <numeric>

#include "runtime/team/own_allreduce.hpp"

namespace tutti {
namespace {

class ConditionTask final : public Task {
 public:
  explicit ConditionTask(const std::function<bool()>& is_met) : is_met_(is_met) {}

  bool progress() override { return is_done_ = is_met_(); }
  void list_awaited(std::vector<Awaited>& /*awaited*/) const override {}
  [[nodiscard]] bool has_begun() const override { return true; }

 private:
  const std::function<bool()>& is_met_;
};

}  // namespace

std::shared_ptr<const Reach> Team::reach_of(const Context& context, std::vector<int> job_ranks) {
  Reach reach{
      static_cast<int>(std::ranges::find(job_ranks, context.own_rank()) - job_ranks.begin()),
      std::move(job_ranks)};
  const SharedMemory* memory = context.shared_memory();
  reach.local_indices.resize(reach.job_ranks.size());
  std::ranges::transform(reach.job_ranks, reach.local_indices.begin(), [&](int rank) {
    return memory != nullptr ? memory->index_of(rank) : Reach::remote;
  });
  return std::make_shared<const Reach>(std::move(reach));
}

Team::Team(Context& context, std::shared_ptr<const Reach> reach, std::uint64_t id)
    : context_(context),
      rank_(reach->own_rank),
      size_(reach->size()),
      looks_at_slots_(context.engine().is_oversubscribed() ? 0
                                                           : context.thresholds().looks_at_slots),
      channel_{.reach = reach.get(),
               .memory = context.shared_memory(),
               .cache_bytes = context.agreed().own_cache_bytes,
               // The parts of a split have one id, but their calls must not be compared.
               .number = {child_id(id, static_cast<std::uint64_t>(reach->job_rank(0))), 0},
               .call = id,
               .is_oversubscribed = context.engine().is_oversubscribed()},
      prepared_(context.thresholds().prepared_calls),
      slot_claim_(context.thresholds().calls_before_slots),
      reach_(std::move(reach)) {
  assert(id != 0 && rank_ < size_);
  const bool needs_wire =
      size_ > 1 && std::ranges::count(reach_->local_indices, Reach::remote) != 0;
  const Network network = needs_wire ? context.network() : Network{};
  channel_.wire = network.transport;
  use_planner(context.planner_for(reach_->job_ranks, network.wire));
}

void Team::use_planner(std::shared_ptr<Planner> planner) {
  tuner_ = std::make_unique<Tuner>(*planner, context_.findings());
  planner_ = std::move(planner);
  ++epoch_;
}

void Team::force(const Forced& forced) {
  Forced all = context_.settings().forced;
  for (std::size_t index = 0; index < all.size(); ++index) {
    all[index] = forced[index] ? forced[index] : all[index];
  }
  use_planner(
      std::make_shared<Planner>(planner_->job(), planner_->layout(), planner_->wire(), all));
}

void Team::set_neighbours(const Neighbours& neighbours) {
  neighbours_ = pair_up(neighbours, rank_, size_);
}

bool Team::has_twin_neighbours() const {
  return neighbours_ &&
         std::ranges::any_of(*neighbours_, [](const Pairing& any) { return any.key != 0; });
}

bool Team::prepare_afresh(const Arguments& arguments, PreparedCalls::Entry& entry) {
  const Context::Overhead overhead{context_};
  const bool is_neighbourly = is_neighbourhood(arguments.collective);
  const std::shared_ptr<Prepared> prepared = prepare(
      arguments, {context_.native().handles(), rank_, size_, context_.settings().reproducible});
  if (!prepared || (is_neighbourly && !neighbours_)) {
    return false;
  }
  const Demand& demand = prepared->demand;
  const Decision* decision = &planner_->decide(demand, prepared->call.bytes, rank_);
  prepared->race =
      tuner_->race_for(demand, *decision, prepared->call, is_neighbourly && has_twin_neighbours());
  if (const Race* race = prepared->race.get()) {
    prepared->times_native_too = !race->runner().may_win;
    decision = &tuner_->decision_of(prepared->times_native_too ? race->champion() : race->runner(),
                                    demand, *decision);
  }
  prepared->route =
      planner_->route(demand, *decision, prepared->call, prepared->is_overlaid, rank_);
  prepared->planner = planner_;
  prepared->epoch = epoch_;
  entry = prepared;
  return true;
}

bool Team::bind_arrays(const Arguments& arguments, BoundCall& bound) {
  if (!has_edges(arguments.collective)) {
    return bound.bind_blocks(arguments, rank_, size_);
  }
  const bool is_neighbourly = is_neighbourhood(arguments.collective);
  if (!is_neighbourly && all_pairs_.empty()) {
    std::vector<int> all(static_cast<std::size_t>(size_));
    std::iota(all.begin(), all.end(), 0);
    all_pairs_ = pair_up({all, all}, rank_, size_);
  }
  return bound.bind_edges(arguments, is_neighbourly ? neighbours_.value() : all_pairs_, rank_,
                          context_.native().handles());
}

Outcome Team::move_data_in_engine(const BoundCall& bound, TeamSlots* slots) {
  Engine& engine = context_.engine();
  blocking_request_.assign(bound, channel_, slots);
  engine.start(blocking_request_);
  if (!blocking_request_.is_over()) {
    engine.wait(blocking_request_);
  }
  if (bound.prepared->route.flags != nullptr && !blocking_request_.has_used_slots() &&
      slot_claim_.note_miss()) {
    is_vote_due_ = true;
  }
  return outcome_of(blocking_request_, bound.call.collective);
}

void Team::note_event(const BoundCall& bound, std::optional<Race::Lap>& lap) {
  const Race::Event event = bound.prepared->race->event(bound.call.bytes);
  lap = event.lap;
  epoch_ += event.changes_runner ? 1 : 0;
  is_vote_due_ = is_vote_due_ || event.asks_for_vote;
}

/// An error handler that the native MPI calls may make calls of its own, and so bind `bound` anew.
Team::Result Team::run_timed(const BoundCall& bound, NativeCall call_native,
                             std::optional<Race::Lap> lap) {
  const std::shared_ptr<Race> race = lap ? bound.prepared->race : nullptr;
  const std::int64_t start = context_.now_nanoseconds();
  if (bound.prepared->times_native_too) {
    time_native(bound, lap ? &*lap : nullptr, call_native);
    lap.reset();
  }
  const Result result = run_counted(bound, call_native);
  if (lap) {
    race->record(*lap, start, context_.now_nanoseconds());
  }
  return result;
}

/// It leaves the buffers fit for the same call to be made again.
void Team::time_native(const BoundCall& bound, const Race::Lap* lap, NativeCall call_native) {
  const Call& call = bound.call;
  const std::shared_ptr<Race> race = bound.prepared->race;
  input_in_place_.take_of(call.input, !call.is_in_place                ? 0
                                      : sends_to_each(call.collective) ? size_
                                                                       : 1);
  const CallRecord record{channel_.call, channel_.number,  bound.prepared->kind, 0,
                          call.bytes,    {Path::announced}};
  context_.engine().log_during(record, [&] {
    const std::int64_t start = context_.now_nanoseconds();
    call_native();
    if (lap != nullptr) {
      race->record(*lap, start, context_.now_nanoseconds());
    }
    return false;
  });
  input_in_place_.restore();
}

void Team::vote() {
  const Context::Overhead overhead{context_};
  const DefaultFloatingPoint environment;
  is_vote_due_ = false;
  input_in_place_ = {};
  Vote vote;
  slot_claim_.propose(vote, channel_);
  tuner_->propose(vote, last_vote_nanoseconds_);

  OwnAllreduce allreduce{vote.numbers(),
                         {Op::min, Element::int64},
                         CallForm::blocking,
                         branch(Branch::vote),
                         planner_};
  const std::int64_t start = context_.now_nanoseconds();
  context_.engine().wait(allreduce.start(context_.engine()));
  last_vote_nanoseconds_ = std::max<std::int64_t>(0, context_.now_nanoseconds() - start);

  slot_claim_.conclude(vote, channel_, context_.native().is_threaded);
  epoch_ += tuner_->conclude(vote) ? 1 : 0;
  assert(vote.is_all_taken());
}

int Team::run_unknown(Collective collective, NativeCall call_native) {
  const CallKind kind{collective, CallKind::Reduction::invalid};
  const Channel before = channel_;
  channel_.advance(mix(std::bit_cast<std::uint64_t>(kind), 0));
  int error = 0;
  context_.engine().log_during({channel_.call, channel_.number, kind, 0, 0, {Path::native}},
                               [&] { return (error = call_native()) == 0; });
  if (error != 0) {
    channel_ = before;
  }
  return error;
}

void Team::await_before(const BoundCall& bound, const std::function<bool()>& is_over) {
  const Channel next = channel_.next(bound.digest);
  ConditionTask task{is_over};
  Request request;
  request.assign(bound, next);
  request.replace_task(task);
  context_.engine().start(request);
  context_.engine().wait(request);
}

void Team::complain_of(const Truncation& truncation, Collective collective) const {
  context_.complain_of_truncation(
      fmt::format("{} is truncated: rank {} sends {} bytes, but rank {} has room for {}",
                  function_name(collective), reach_->job_rank(truncation.sender),
                  truncation.sent_bytes, context_.own_rank(), truncation.room_bytes));
}

}  // namespace tutti
