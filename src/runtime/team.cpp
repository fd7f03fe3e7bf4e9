#include "runtime/team.hpp"

#include <algorithm>
#include <bit>
#include <cassert>

namespace tutti {
namespace {

/// A team that is made for a call or two is spared the agreement.
constexpr std::uint64_t calls_before_slots = 8;

/// Loading libfabric takes up to 0.45 s, and saves some 1.5 us a message or a tenth of a long one's
/// time. A team changes over once it has forgone about as much.
constexpr std::uint64_t calls_that_repay_fabric = 100'000;
constexpr std::uint64_t bytes_that_repay_fabric = std::uint64_t{2} << 30;

std::uint64_t mix(std::uint64_t first, std::uint64_t second) {
  std::uint64_t bits = (first + 1) * 0x9e3779b97f4a7c15 + second;
  bits = (bits ^ bits >> 32) * 0xd1342543de82ef95;
  return bits ^ bits >> 29;
}

std::uint64_t digest_of(const PlannedCall& planned, int rank_count) {
  const Call& call = planned.call;
  const Collective collective = call.collective;
  // Ranks may differ in these sizes; tags and the diagnosis see to what comes of that.
  if (lacks_common_size(collective) || (is_rooted(collective) && !reduces(collective))) {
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
  explicit ConditionTask(const std::function<bool()>& is_met) : is_met_(is_met) {}

  bool progress() override { return is_done_ = is_met_(); }
  void list_awaited(std::vector<Awaited>& /*awaited*/) const override {}
  [[nodiscard]] bool has_begun() const override { return true; }

 private:
  const std::function<bool()>& is_met_;
};

}  // namespace

Lineage Lineage::child(std::uint64_t nth) const {
  return {id == 0 ? 0 : mix(id, nth) | 1, network};
}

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
      channel_{reach.get(),     context.shared_memory(),
               nullptr,         context.agreed().own_cache_bytes,
               {lineage.id, 0}, lineage.id},
      reach_(std::move(reach)),
      lineage_(lineage) {
  assert(lineage.id != 0);
  connect(lineage.network);
  may_join_fabric_ =
      context.may_join_fabric() && channel_.wire != nullptr && lineage.network.wire == Wire::mpi;
}

void Team::connect(Network network) {
  lineage_.network = network;
  if (size() == 1 ||
      std::ranges::find(reach_->neighbours, Reach::remote) == reach_->neighbours.end()) {
    network = {};
  }
  channel_.wire = network.transport;
  const std::shared_ptr<Planner> before =
      std::exchange(planner_, context_.planner_for(reach_->job_ranks, network.wire));
  if (before && before->forced() != planner_->forced()) {
    force(before->forced());
  }
}

void Team::force(const Forced& forced) {
  Forced all = context_.settings().forced;
  for (std::size_t index = 0; index < all.size(); ++index) {
    all[index] = forced[index] ? forced[index] : all[index];
  }
  planner_ =
      std::make_shared<Planner>(context_, planner_->layout(),
                                channel_.wire != nullptr ? lineage_.network.wire : Wire::none, all);
}

void Team::join_fabric(Bootstrap& members) {
  wants_fabric_ = may_join_fabric_ = false;
  connect(context_.join_fabric(members));
}

void Team::plan(PlannedCall& planned) const {
  const Call& call = planned.call;
  planned.digest = digest_of(planned, size());
  const std::uint64_t bytes = lacks_common_size(call.collective) ? 0 : call.bytes;
  if (planned.decision == nullptr || !planned.decision->sizes.holds(bytes)) {
    planned.decision = &planner_->decide(planned.demand, bytes, rank());
    planned.plan =
        planned.decision->path == Path::schedule ? planner_->plan(planned, rank()) : nullptr;
  }
  const bool fits_slots = planned.decision->path == Path::short_task &&
                          all_hear_from_all(call.collective) && !call.is_empty();
  planned.flags = fits_slots ? &FlagExchange::of(call.collective, size()) : nullptr;
}

[[gnu::noinline]] Outcome Team::run_request(const PlannedCall& planned) {
  const Call& call = planned.call;
  if (planned.decision->path != Path::alone) {
    advance(planned.digest);
    return wait_for(planned, nullptr);
  }
  copy_block(call.input, 0, call.output, 0);
  return call.has_output && call.input.size(0) > call.output.size(0) ? Outcome::truncated
                                                                     : Outcome::done;
}

[[gnu::noinline]] Outcome Team::wait_for(const PlannedCall& planned, TeamSlots* slots) {
  Request request{*this, planned, channel_, slots};
  context_.engine().run(request);
  const Collective collective = planned.call.collective;
  // What follows adds no waiting, and a rank that disagreed on the call would not have come here.
  if (all_hear_from_all(collective) && request.outcome() == Outcome::done &&
      !lacks_common_size(collective) && !planned.call.is_empty() && !request.has_used_slots()) {
    after_meeting(planned);
  }
  return request.outcome();
}

void Team::after_meeting(const PlannedCall& planned) {
  if (planned.flags != nullptr && ++calls_without_slots_ >= calls_before_slots &&
      (std::has_single_bit(calls_without_slots_) || calls_without_slots_ % 1024 == 0)) {
    agree_on_slots();
  }
  if (may_join_fabric_) {
    bytes_met_ += planned.call.bytes;
    wants_fabric_ = channel_.number.sequence >= calls_that_repay_fabric ||
                    bytes_met_ >= bytes_that_repay_fabric;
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

void Team::pass_unknown(Collective collective, const std::function<bool()>& call_native) {
  const Channel before = channel_;
  const CallKind kind{collective, CallKind::Reduction::invalid};
  advance(mix(std::bit_cast<std::uint64_t>(kind), 0));
  Engine& engine = context_.engine();
  engine.with_log([&](CallLog& log) {
    log.append({channel_.call, channel_.number, kind, 0, {Path::native}});
  });
  if (!call_native()) {
    engine.with_log([&](CallLog& log) { log.erase(channel_.call); });
    channel_ = before;
  }
}

void Team::refuse(std::uint64_t digest) {
  const Channel before = channel_;
  advance(digest);
  context_.engine().ignore(std::exchange(channel_, before).call);
}

void Team::await_before(const PlannedCall& planned, const std::function<bool()>& is_over) {
  const Channel before = channel_;
  ConditionTask task{is_over};
  Request request{*this, planned, next_channel(planned), task};
  context_.engine().run(request);
  channel_ = before;
}

}  // namespace tutti
