#include "runtime/request.hpp"

#include <fmt/format.h>

#include "runtime/team.hpp"

namespace tutti {
namespace {

constexpr std::size_t most_idle_tasks = 8;
/// A workspace that a forced segment size or a huge element blew up is not kept for the next call.
constexpr std::size_t kept_workspace_bytes = std::size_t{256} << 20;

template <typename Kind>
Kind& take_task(std::vector<std::unique_ptr<Kind>>& idle, std::unique_ptr<Kind>& owner) {
  if (idle.empty()) {
    return *(owner = std::make_unique<Kind>());
  }
  owner = std::move(idle.back());
  idle.pop_back();
  return *owner;
}

template <typename Kind>
void put_back(std::vector<std::unique_ptr<Kind>>& idle, std::unique_ptr<Kind>& owner) {
  if (owner && idle.size() < most_idle_tasks) {
    idle.push_back(std::move(owner));
  }
  owner.reset();
}

Path path_of(const PlannedCall& planned) {
  const Path path = planned.decision->path;
  return planned.call.is_empty() && path != Path::exchange ? Path::empty : path;
}

}  // namespace

void Request::begin(CallLog& log, IdleTasks& idle, bool is_blocking) {
  const Call& call = planned_->call;
  log_ = &log;
  idle_ = &idle;
  const bool may_adopt = follows_root(call.collective) && channel_.reach->own_rank != call.root &&
                         given_ != Given::named_wait;
  record_ = {
      channel_.call,
      channel_.number,
      planned_->kind,
      call.bytes,
      {given_ == Given::named_wait ? Path::announced : path_of(*planned_), is_blocking, may_adopt}};
  place_in_log_ = log.append(record_);
  if (given_ == Given::nothing) {
    start_task();
  }
  if (task_ != nullptr && task_->is_done()) {
    end();
  }
}

void Request::start_task() {
  const Decision& decision = *planned_->decision;
  task_ = &short_;
  switch (record_.state.path) {
    case Path::short_task:
      return short_.start(with_fitting_output(), channel_, slots_);
    case Path::announced:
      return short_.start_announcement(planned_->call, channel_);
    case Path::exchange:
      task_ = &take_task(idle_->exchanges, exchange_);
      return exchange_->start(planned_->call, decision.pace, channel_);
    case Path::schedule:
      task_ = &take_task(idle_->schedules, schedule_);
      return schedule_->start(with_fitting_output(), *planned_->plan, decision.pace, channel_);
    default:
      return end();
  }
}

void Request::adopt(std::size_t bytes) {
  task_->cancel();
  retire_task();
  adjusted_ = std::make_unique<Adjusted>(Adjusted{*planned_, planned_->call.output});
  PlannedCall& planned = adjusted_->planned;
  planned.call.bytes = record_.bytes = bytes;
  planned.decision = nullptr;
  team_.plan(planned);
  planned_ = &planned;
  record_.state.path = bytes == 0 ? Path::empty : planned.decision->path;
  log_->update(place_in_log_, record_);
  start_task();
}

/// Unlike an exchange, these tasks take each block of the output to have the call's size.
const Call& Request::with_fitting_output() {
  if (const Call& call = planned_->call; !call.has_output || has_uneven_blocks(call.collective) ||
                                         call.output.block_bytes == call.bytes) [[likely]] {
    return call;
  }
  if (!adjusted_) {
    adjusted_ = std::make_unique<Adjusted>(Adjusted{*planned_, planned_->call.output});
  }
  Call& call = adjusted_->planned.call;
  if (call.output.block_bytes < call.bytes) {
    const int blocks = receives_from_each(call.collective) ? team_.size() : 1;
    adjusted_->overflow.resize(static_cast<std::size_t>(blocks) * call.bytes);
    call.output = {.base = reinterpret_cast<std::intptr_t>(adjusted_->overflow.data()),
                   .stride = static_cast<std::int64_t>(call.bytes)};
  }
  call.output.block_bytes = call.bytes;
  return call;
}

void Request::retire_task() {
  task_ = nullptr;
  if (schedule_ && schedule_->workspace_bytes() > kept_workspace_bytes) {
    schedule_.reset();
  }
  put_back(idle_->schedules, schedule_);
  put_back(idle_->exchanges, exchange_);
}

void Request::end() {
  if (const Truncation truncation = task_->truncation(); truncation.sender >= 0) {
    truncate(truncation);
  } else if (adjusted_ && !adjusted_->overflow.empty()) {
    const Call& call = adjusted_->planned.call;
    for (std::size_t block = 0; block < adjusted_->overflow.size() / call.bytes; ++block) {
      copy_block(call.output, static_cast<int>(block), adjusted_->room, static_cast<int>(block));
    }
    truncate({call.root, call.bytes, adjusted_->room.block_bytes});
  }
  retire_task();
  if (given_ == Given::named_wait) {
    return log_->erase(record_.call);
  }
  // A rank that has learnt of an empty call has nothing left to ask of the native MPI.
  if (planned_->decision->is_native() && !(adjusted_ && record_.bytes == 0)) {
    outcome_ = Outcome::native;
  }
  const bool is_native = record_.state.path <= Path::announced;
  record_.state.path = is_native ? Path::native : record_.state.path;
  record_.state.is_finished = !is_native;
  log_->update(place_in_log_, record_);
}

void Request::truncate(const Truncation& truncation) {
  outcome_ = Outcome::truncated;
  constexpr int most_complaints = 10;
  static std::atomic<int> complaints = 0;
  if (complaints.load() < most_complaints && ++complaints > 0) {
    const Reach& reach = *channel_.reach;
    team_.context().complain(
        fmt::format("{} is truncated: rank {} sends {} bytes, but rank {} has room for {}",
                    function_name(record_.kind.collective), reach.job_rank(truncation.sender),
                    truncation.sent_bytes, reach.job_rank(reach.own_rank), truncation.room_bytes),
        true);
  }
}

}  // namespace tutti
