#include "runtime/engine/request.hpp"

namespace tutti {
namespace {

constexpr std::size_t most_idle_tasks = 8;
/// A workspace that a forced segment size or a huge element blew up is not kept for the next call.
constexpr std::size_t kept_workspace_bytes = std::size_t{256} << 20;

template <typename Kind>
[[gnu::noinline]] std::unique_ptr<Kind> new_task() {
  return std::make_unique<Kind>();
}

template <typename Kind>
Kind& take_task(std::vector<std::unique_ptr<Kind>>& idle, std::unique_ptr<Kind>& owner) {
  if (idle.empty()) {
    return *(owner = new_task<Kind>());
  }
  owner = std::move(idle.back());
  idle.pop_back();
  return *owner;
}

template <typename Kind>
void put_back(std::vector<std::unique_ptr<Kind>>& idle, std::unique_ptr<Kind>& owner) {
  if (idle.size() < most_idle_tasks) {
    idle.push_back(std::move(owner));
  }
  owner.reset();
}

Path path_of(const Call& call, const Decision& decision) {
  return call.is_empty() && decision.path != Path::exchange && decision.path != Path::alone
             ? Path::empty
             : decision.path;
}

}  // namespace

void Request::begin(CallLog& log, IdleTasks& idle, bool steps) {
  log_ = &log;
  idle_ = &idle;
  outcome_ = Outcome::done;
  truncation_.sender = -1;
  stall_.has_moved = true;
  adjusted_.reset();
  const Path path = replacement_ != nullptr ? Path::announced : path_of(*call_, *route_->decision);
  if (path == Path::alone) {
    outcome_ = copy_alone(*call_);
    return;
  }
  record_.call = channel_->call;
  copy_by_words(record_.number, channel_->number);
  record_.kind = bound_->prepared->kind;
  record_.site = log.site_of(bound_->caller);
  record_.bytes = call_->bytes;
  record_.state = {.path = path,
                   .is_blocking = is_blocking(),
                   .may_adopt = follows_root(call_->collective) &&
                                channel_->reach->own_rank != call_->root &&
                                replacement_ == nullptr};
  place_in_log_.reset();
  if (replacement_ != nullptr) {
    task_ = replacement_;
  } else {
    start_task();
  }
  if (steps && !has_ended()) {
    step();
  }
  // Nobody needs the record before this rank has done what it can, and by then it is often final.
  if (replacement_ == nullptr || !has_ended()) {
    place_in_log_ = log.append(record_);
  }
}

void Request::update_log() {
  if (place_in_log_) {
    log_->update(*place_in_log_, record_);
  }
}

void Request::start_task() {
  const Pace& pace = route_->decision->pace;
  switch (record_.state.path) {
    case Path::short_task:
      fit_output();
      short_.start(*call_, *channel_, slots_);
      task_ = &short_;
      break;
    case Path::announced:
      short_.start_announcement(*call_, *channel_);
      task_ = &short_;
      break;
    case Path::exchange:
      task_ = &take_task(idle_->exchanges, exchange_);
      exchange_->start(*call_, pace, *channel_);
      break;
    case Path::schedule:
      fit_output();
      task_ = &take_task(idle_->schedules, schedule_);
      schedule_->start(*call_, *route_->plan, pace, *channel_);
      break;
    default:
      break;
  }
  if (task_ == nullptr || task_->is_done()) {
    end();
  }
}

bool Request::step() {
  const bool has_moved =
      mode_ ? mode_->during([this] { return task_->progress(); }) : task_->progress();
  if (task_->is_done()) {
    end();
  }
  return has_moved;
}

[[gnu::noinline]] Request::Adjusted& Request::adjust() {
  if (!adjusted_) {
    adjusted_ = std::make_unique<Adjusted>(Adjusted{*call_, *route_});
    call_ = &adjusted_->call;
    route_ = &adjusted_->route;
  }
  return *adjusted_;
}

void Request::adopt(std::size_t bytes) {
  task_->cancel();
  retire_task();
  Adjusted& adjusted = adjust();
  adjusted.call.bytes = record_.bytes = bytes;
  const Demand& demand = bound_->prepared->demand;
  const int rank = channel_->reach->own_rank;
  Planner& planner = *bound_->prepared->planner;
  adjusted.route =
      planner.route(demand, planner.decide(demand, bytes, rank), adjusted.call, false, rank);
  record_.state.path = bytes == 0 ? Path::empty : adjusted.route.decision->path;
  update_log();
  start_task();
}

void Request::log_rounds_begun() {
  record_.state.rounds_begun = task_->rounds_begun();
  update_log();
}

bool Request::forgo_empty_block(Awaited sender, const Records& its_log) {
  const CallRecord* same = record_of(its_log, record_.number);
  if (same != nullptr && sender.rank == call_->root && same->bytes == 0 && can_adopt()) {
    adopt(0);
    return true;
  }
  // Where sizes differ in a Bcast or Scatter, the root's decides who sends to this rank.
  if (sender.what != Awaited::For::message ||
      (record_.state.may_adopt && (same == nullptr || same->bytes != record_.bytes))) {
    return false;
  }
  // Ranks that offer each other room for empty blocks would never pass the call, so it is enough
  // that the sender has begun its round with this rank.
  const bool would_have_sent =
      same != nullptr ? same->state.rounds_begun > channel_->reach->round_with(sender.rank) ||
                            has_passed(record_, its_log)
                      : has_made_later_call(record_, its_log);
  return would_have_sent && task_->forgo(sender.rank);
}

/// Unlike an exchange, the other tasks take each block of the output to have the call's size.
void Request::fit_output() {
  if (!call_->has_output || call_->output.block_bytes == call_->bytes ||
      has_uneven_blocks(call_->collective)) [[likely]] {
    return;
  }
  Adjusted& adjusted = adjust();
  Call& call = adjusted.call;
  if (call.output.block_bytes < call.bytes) {
    const int blocks = receives_from_each(call.collective) ? channel_->reach->size() : 1;
    adjusted.overflow.resize(static_cast<std::size_t>(blocks) * call.bytes);
    call.output = {.base = reinterpret_cast<std::intptr_t>(adjusted.overflow.data()),
                   .stride = static_cast<std::int64_t>(call.bytes)};
  }
  call.output.block_bytes = call.bytes;
}

void Request::retire_task() {
  task_ = nullptr;
  if (exchange_) {
    put_back(idle_->exchanges, exchange_);
  } else if (schedule_ && schedule_->workspace_bytes() <= kept_workspace_bytes) {
    put_back(idle_->schedules, schedule_);
  } else {
    schedule_.reset();
  }
}

/// Gives the program what fits its room.
[[gnu::noinline]] void Request::take_overflow() {
  const UserBuffer& room = bound_->call.output;
  for (std::size_t block = 0; block < adjusted_->overflow.size() / call_->bytes; ++block) {
    copy_block(call_->output, static_cast<int>(block), room, static_cast<int>(block));
  }
  truncation_ = {call_->root, call_->bytes, room.block_bytes};
}

void Request::end() {
  if (exchange_ && exchange_->truncation().sender >= 0) [[unlikely]] {
    truncation_ = exchange_->truncation();
  } else if (adjusted_ && !adjusted_->overflow.empty()) [[unlikely]] {
    take_overflow();
  }
  retire_task();
  if (replacement_ != nullptr) [[unlikely]] {
    if (place_in_log_) {
      log_->erase(*place_in_log_, record_);
    }
    return;
  }
  // A rank that has learnt of an empty call has nothing left to ask of the native MPI.
  if (route_->decision->is_native() && !(adjusted_ && record_.bytes == 0)) {
    outcome_ = Outcome::native;
  } else if (truncation_.sender >= 0) {
    outcome_ = Outcome::truncated;
  }
  const bool is_native = record_.state.path <= Path::announced;
  record_.state.path = is_native ? Path::native : record_.state.path;
  record_.state.is_finished = !is_native;
  update_log();
}

}  // namespace tutti
