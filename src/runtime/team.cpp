#include "runtime/team.hpp"

#include <algorithm>
#include <bit>
#include <cassert>

namespace tutti {
namespace {

/// A team that is made for a call or two is spared the agreement, and the contests.
constexpr std::uint64_t calls_before_slots = 8;

std::uint64_t mix(std::uint64_t first, std::uint64_t second) {
  std::uint64_t bits = (first + 1) * 0x9e3779b97f4a7c15 + second;
  bits = (bits ^ bits >> 32) * 0xd1342543de82ef95;
  return bits ^ bits >> 29;
}

std::uint64_t digest_of(const PlannedCall& planned, int rank_count) {
  const Call& call = planned.call;
  const Collective collective = call.collective;
  // Ranks may differ in these sizes; tags and the diagnosis see to what comes of that.
  if (may_differ_in_size(collective)) {
    return mix(std::bit_cast<std::uint64_t>(planned.kind), 0);
  }
  // Empty signatures match whatever their types.
  const CallKind kind = call.bytes != 0 ? planned.kind : CallKind{collective};
  std::uint64_t digest = mix(std::bit_cast<std::uint64_t>(kind), call.bytes);
  const UserBuffer& blocks = collective == Collective::allgatherv ? call.output : call.input;
  for (int rank = 0; has_uneven_blocks(collective) && rank < rank_count; ++rank) {
    digest = mix(digest, blocks.size(rank));
  }
  return call.bytes != 0 ? mix(digest, call.reducer.element_bytes) : digest;
}

class ConditionTask final : public Task {
 public:
  ConditionTask(const std::function<bool()>& is_met, std::optional<int> rank)
      : is_met_(is_met), rank_(rank) {}

  bool progress() override { return is_done_ = is_met_(); }
  void list_awaited(std::vector<Awaited>& awaited) const override {
    if (rank_) {
      awaited.push_back({*rank_, Awaited::For::other});
    }
  }
  [[nodiscard]] bool has_begun() const override { return true; }

 private:
  const std::function<bool()>& is_met_;
  std::optional<int> rank_;
};

}  // namespace

Lineage Lineage::child(std::uint64_t nth) const { return {id == 0 ? 0 : mix(id, nth) | 1}; }

std::shared_ptr<const Reach> Team::reach_of(const Context& context, std::vector<int> job_ranks) {
  Reach reach{
      static_cast<int>(std::ranges::find(job_ranks, context.own_rank()) - job_ranks.begin()),
      std::move(job_ranks)};
  const SharedMemory* memory = context.shared_memory();
  reach.neighbours.resize(reach.job_ranks.size());
  std::ranges::transform(reach.job_ranks, reach.neighbours.begin(), [&](int rank) {
    return memory != nullptr ? memory->index_of(rank) : Reach::remote;
  });
  return std::make_shared<const Reach>(std::move(reach));
}

Team::Team(Context& context, std::shared_ptr<const Reach> reach, Lineage lineage)
    : context_(context),
      channel_{reach.get(),
               context.shared_memory(),
               nullptr,
               context.agreed().own_cache_bytes,
               {lineage.id, 0},
               lineage.id,
               context.agreed().ranks_per_processor > 1},
      reach_(std::move(reach)),
      lineage_(lineage) {
  assert(lineage.id != 0);
  // The parts of a split have one lineage, but their calls must not be compared.
  channel_.number.team = mix(lineage.id, static_cast<std::uint64_t>(reach_->job_rank(0))) | 1;
  if (size() > 1 &&
      std::ranges::find(reach_->neighbours, Reach::remote) != reach_->neighbours.end()) {
    channel_.wire = context.network().transport;
  }
  planner_ = context_.planner_for(reach_->job_ranks, wire());
}

void Team::force(const Forced& forced) {
  Forced all = context_.settings().forced;
  for (std::size_t index = 0; index < all.size(); ++index) {
    all[index] = forced[index] ? forced[index] : all[index];
  }
  contests_.clear();
  planner_ = std::make_shared<Planner>(context_, planner_->layout(), wire(), all);
}

void Team::plan(PlannedCall& planned) const {
  const Call& call = planned.call;
  if (lacks_common_size(call.collective) && planned.decision != nullptr && planned.digest != 0) {
    return;
  }
  planned.digest = digest_of(planned, size());
  const std::uint64_t bytes = lacks_common_size(call.collective) ? 0 : call.bytes;
  if (planned.decision == nullptr || !planned.decision->sizes.holds(bytes)) {
    planned.decision = &planner_->decide(planned.demand, bytes, rank());
    planned.flights_contest = nullptr;
    planned.contest = may_differ_in_size(call.collective)
                          ? nullptr
                          : contest_at(Contest::place_of(*planned.decision));
    if (planned.contest != nullptr && planned.contest->winner() != nullptr) {
      planned.decision = planned.contest->winner();
    }
    planned.plan =
        planned.decision->path == Path::schedule ? planner_->plan(planned, rank()) : nullptr;
  }
  const bool fits_slots = planned.decision->path == Path::short_task &&
                          all_hear_from_all(call.collective) && !call.is_empty();
  planned.flags = fits_slots ? &FlagExchange::of(call.collective, size()) : nullptr;
}

Contest& Team::find_contest(const PlannedCall& planned, CallForm form, Contest*& known) {
  if (channel_.number.sequence < calls_before_slots && size() > 1) {
    return no_contest_;
  }
  const std::optional<std::size_t> place = Contest::place_of(*this, planned, form);
  if (place && contest_at(*place) == nullptr) {
    contests_.resize(std::max(contests_.size(), *place + 1));
    contests_[*place] = std::make_shared<Contest>(*this, planned, Contest::kind_of(planned, form));
  }
  return *(known = place ? contest_at(*place) : &no_contest_);
}

void Team::hold_ballots() {
  is_meeting_asked_ = false;
  for (const std::shared_ptr<Contest>& contest : contests_) {
    if (contest) {
      contest->meet(*this);
    }
  }
}

PlannedCall Team::own_allreduce(std::span<std::byte> numbers, Operation operation,
                                std::size_t element_bytes) const {
  const UserBuffer buffer{.base = reinterpret_cast<std::intptr_t>(numbers.data()),
                          .block_bytes = numbers.size_bytes()};
  PlannedCall planned{
      .call = {.collective = Collective::allreduce,
               .is_in_place = true,
               .has_output = true,
               .bytes = numbers.size_bytes(),
               .input = buffer,
               .output = buffer,
               .reducer = {find_kernel(operation), operation, nullptr, element_bytes}},
      .demand = {.collective = Collective::allreduce,
                 .operation = operation,
                 .native_objection = "Tutti's own call",
                 .is_internal = true},
      .kind = {Collective::allreduce, CallKind::Reduction::predefined, operation}};
  plan(planned);
  return planned;
}

void Team::agree(std::span<std::int64_t> numbers, Op op) {
  run(own_allreduce(std::as_writable_bytes(numbers), {op, Element::int64}, sizeof(std::int64_t)));
}

/// Most short calls are over in a few polls, and then need only their record.
template <typename Kind, typename Start>
Outcome Team::run_quickly(const PlannedCall& planned, Kind& task, Start start) {
  bool is_over = false;
  context_.engine().with_log([&](CallLog& log) {
    start();
    for (int polls = context_.engine().eager_polls() / 8; !task.is_done() && polls >= 0; --polls) {
      task.progress();
    }
    is_over = task.is_done() && task.truncation().sender < 0;
    if (is_over) {
      log.append({channel_.call,
                  channel_.number,
                  planned.kind,
                  planned.call.bytes,
                  {planned.decision->path, true, false, true}});
    }
  });
  return is_over ? Outcome::done : wait_for(planned, task);
}

[[gnu::noinline]] Outcome Team::run_request(const PlannedCall& planned) {
  const Call& call = planned.call;
  const Path path = planned.decision->path;
  if (path == Path::alone) {
    copy_block(call.input, 0, call.output, 0);
    return call.has_output && call.input.size(0) > call.output.size(0) ? Outcome::truncated
                                                                       : Outcome::done;
  }
  advance(planned.digest);
  if (own_tasks_ && call.bytes <= short_message_bytes && !is_meeting(call)) {
    if (path == Path::exchange) {
      ExchangeTask& task = own_tasks_->exchange;
      return run_quickly(planned, task,
                         [&] { task.start(call, planned.decision->pace, channel_); });
    }
    if (path == Path::short_task && !call.is_empty()) {
      ShortTask& task = own_tasks_->short_task;
      return run_quickly(planned, task, [&] { task.start(call, channel_); });
    }
  } else if (!own_tasks_ && channel_.wire == nullptr &&
             channel_.number.sequence > calls_before_slots) {
    own_tasks_ = std::make_unique<OwnTasks>();
  }
  return wait_for(planned, nullptr);
}

[[gnu::noinline]] Outcome Team::wait_for(const PlannedCall& planned, Task& started) {
  Request request{*this, planned, channel_, started, Request::Given::started_task};
  context_.engine().run(request);
  return request.outcome();
}

[[gnu::noinline]] Outcome Team::wait_for(const PlannedCall& planned, TeamSlots* slots) {
  Request request{*this, planned, channel_, slots};
  context_.engine().run(request);
  // What follows adds no waiting, and a rank that disagreed on the call would not have come here.
  if (is_meeting(planned.call) && request.outcome() == Outcome::done && !request.has_used_slots()) {
    after_meeting(planned);
  }
  return request.outcome();
}

void Team::after_meeting(const PlannedCall& planned) {
  if (planned.flags != nullptr && ++calls_without_slots_ >= calls_before_slots &&
      (std::has_single_bit(calls_without_slots_) || calls_without_slots_ % 1024 == 0)) {
    agree_on_slots();
  }
}

void Team::agree_on_slots() {
  slots_.reset();
  SharedMemory& memory = *channel_.memory;
  const int own = memory.slots().claim();
  std::vector<int> claims(reach_->job_ranks.size());
  const auto buffer_at = [](const int* first) {
    return UserBuffer{.base = reinterpret_cast<std::intptr_t>(first),
                      .stride = sizeof(int),
                      .block_bytes = sizeof(int)};
  };
  const Decision by_mailboxes{.path = Path::short_task};
  const PlannedCall gathering{.call = {.collective = Collective::allgather,
                                       .has_output = true,
                                       .bytes = sizeof(int),
                                       .input = buffer_at(&own),
                                       .output = buffer_at(claims.data())},
                              .kind = {Collective::allgather},
                              .decision = &by_mailboxes};
  Request request{*this, gathering, next_channel(gathering)};
  context_.engine().run(request);
  if (std::ranges::find(claims, SlotTable::none) != claims.end()) {
    return own != SlotTable::none ? memory.slots().unclaim(own) : void();
  }
  std::vector<Slot*> slots;
  slots.reserve(claims.size());
  for (const int claim : claims) {
    Arena& arena = memory.arena_of(reach_->neighbours[slots.size()]);
    slots.push_back(&arena.slots[static_cast<std::size_t>(claim)]);
  }
  slots_ = std::make_unique<TeamSlots>(memory.slots(), std::move(slots), rank(),
                                       context_.native().is_threaded);
  calls_without_slots_ = 0;
}

Channel Team::next_stream(const PlannedCall& planned) {
  Channel stream = next_channel(planned, CallForm::persistent);
  // Ranks that disagree on the call still give it one name, by which the diagnosis finds that out.
  stream.number = {mix(~stream.number.team, stream.number.sequence) | 1, 0};
  return stream;
}

void Team::pass(const PlannedCall& planned, CallForm form) {
  next_channel(planned, form);
  context_.engine().with_log([&](CallLog& log) {
    log.append(
        {channel_.call, channel_.number, planned.kind, planned.call.bytes, {Path::native, false}});
  });
}

void Team::pass_unknown(Collective collective, const std::function<bool()>& call_native) {
  const CallKind kind{collective, CallKind::Reduction::invalid};
  const Channel next = channel_.next(mix(std::bit_cast<std::uint64_t>(kind), 0));
  const Channel before = std::exchange(channel_, next);
  Engine& engine = context_.engine();
  engine.with_log([&](CallLog& log) {
    log.append({next.call, next.number, kind, 0, {Path::native}});
  });
  if (!call_native()) {
    engine.with_log([&](CallLog& log) { log.erase(next.call); });
    channel_ = before;
  }
}

void Team::refuse(std::uint64_t digest) { context_.engine().ignore(channel_.next(digest).call); }

void Team::skip(std::uint64_t digest) {
  for (const std::shared_ptr<Contest>& contest : contests_) {
    if (contest) {
      contest->count_if_refused(channel_.number.sequence);
    }
  }
  advance(digest);
}

void Team::log_before(const PlannedCall& planned, const std::function<void()>& action) {
  const Channel next = channel_.next(planned.digest);
  Engine& engine = context_.engine();
  engine.with_log([&](CallLog& log) {
    log.append({next.call, next.number, planned.kind, planned.call.bytes, {Path::announced}});
  });
  action();
  engine.with_log([&](CallLog& log) { log.erase(next.call); });
}

void Team::await_before(const PlannedCall& planned, const std::function<bool()>& is_over,
                        std::optional<int> rank) {
  ConditionTask task{is_over, rank};
  Request request{*this, planned, channel_.next(planned.digest), task, Request::Given::named_wait};
  context_.engine().run(request);
}

}  // namespace tutti
