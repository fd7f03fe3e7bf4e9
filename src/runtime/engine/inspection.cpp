// What the engine does about calls that stand still. In a legal program they only wait for a late
// rank. But a receiver may also have offered other room than its sender fills, which Tutti
// forgives, or the ranks may disagree, which is for the diagnosis.
#include <algorithm>
#include <map>

#include "runtime/engine/engine.hpp"

namespace tutti {
namespace {

constexpr std::int64_t microsecond = 1000;
constexpr std::int64_t millisecond = 1000 * microsecond;

// Waits for late ranks are common, and each of these costs more than the one before it.
constexpr std::int64_t stall_before_look_at_messages = 10 * microsecond;
constexpr std::int64_t stall_before_look_at_logs = 20 * millisecond;
constexpr std::int64_t stall_before_questions = 500 * millisecond;
constexpr std::int64_t longest_gap_between_looks = 1000 * millisecond;
constexpr std::int64_t gap_between_routine_checks = 10 * millisecond;
constexpr std::size_t ranks_in_a_look = 64;

}  // namespace

[[gnu::noinline]] void Engine::inspect(Caller caller, Request* first) {
  inquiry_.serve();
  const std::int64_t now = system_.now_nanoseconds();
  if (first != nullptr && first->is_running()) {
    look_into(*first, now, caller == Caller::waiter);
  }
  if (!in_flight_.empty()) {
    Request& other = *in_flight_[++next_inspected_ % in_flight_.size()];
    // To wait for a call that is queued is to wait for those ahead of it.
    const bool is_awaited = caller == Caller::waiter && first != nullptr && !first->is_over() &&
                            !first->is_running() && other.weight_ != 0 &&
                            other.channel_->number.team == first->channel_->number.team;
    look_into(other, now, is_awaited);
  }
  if (now >= next_routine_check_) {
    next_routine_check_ = now + gap_between_routine_checks;
    diagnosis_.check_strays(true);
    if (caller != Caller::waiter && wire_ != nullptr) {
      diagnosis_.check_native_call();
    }
  }
}

/// A request that ends here is marked as over at its next step.
void Engine::look_into(Request& request, std::int64_t now, bool may_time_out) {
  Request::Stall& stall = request.stall_;
  if (stall.has_moved) {
    stall = {.has_moved = false, .since = now, .next_look_at_logs = stall_before_look_at_logs};
  }
  const std::int64_t stalled_for = now - stall.since;
  if (request.has_ended() || stalled_for < stall_before_look_at_messages ||
      adopt_from_messages(request)) {
    return;
  }
  const StalledCall stalled{request.record_, *request.channel_->reach, stalled_for,
                            request.can_adopt()};
  if (may_time_out && timeout_nanoseconds_ > 0 && stalled_for > timeout_nanoseconds_) {
    std::vector<Awaited> awaited;
    request.task_->list_awaited(awaited);
    diagnosis_.time_out(stalled, awaited, options_.timeout_seconds);
  }
  if (stalled_for >= stall.next_look_at_logs) {
    stall.next_look_at_logs = stalled_for + std::min(stalled_for, longest_gap_between_looks);
    diagnosis_.check_strays();
    request.log_rounds_begun();
    consult_logs(request, stalled);
  }
}

/// Every message of a Bcast or Scatter tells the root's size. True if the request has moved.
bool Engine::adopt_from_messages(Request& request) {
  if (!request.can_adopt()) {
    return false;
  }
  const CallRecord& own = request.record_;
  std::optional<std::size_t> bytes;
  inquiry_.visit_unexpected(SIZE_MAX, [&](int /*sender*/, const Header& header) {
    if (header.call == own.call && ExchangeTask::length_in(header) != own.bytes) {
      bytes = ExchangeTask::length_in(header);
    }
  });
  // The message may be one that an exchange takes as it is.
  if (bytes && !request.step()) {
    request.adopt(*bytes);
  }
  return request.stall_.has_moved = bytes.has_value();
}

void Engine::consult_logs(Request& request, const StalledCall& stalled) {
  const auto list_awaited = [&] {
    std::vector<Awaited> awaited;
    request.task_->list_awaited(awaited);
    if (awaited.size() > ranks_in_a_look) {
      const std::size_t first = request.stall_.looks * ranks_in_a_look % awaited.size();
      std::rotate(awaited.begin(), awaited.begin() + static_cast<long>(first), awaited.end());
      awaited.resize(ranks_in_a_look);
    }
    if (stalled.record.state.may_adopt) {
      awaited.insert(awaited.begin(), {stalled.record.kind.root, Awaited::For::other});
    }
    return awaited;
  };
  ++request.stall_.looks;
  std::map<int, Records> logs;
  for (const Awaited& peer : list_awaited()) {
    if (logs.contains(peer.rank)) {
      continue;
    }
    if (std::optional<Records> log =
            inquiry_.excerpt_from(stalled.reach.job_rank(peer.rank), stalled.record,
                                  stalled.nanoseconds >= stall_before_questions)) {
      logs[peer.rank] = std::move(*log);
    }
  }
  // Whatever those ranks had sent by then has come, so what is missing after a step was not sent.
  if (logs.empty() || (request.stall_.has_moved = request.step()) || adopt_from_messages(request)) {
    return;
  }
  for (const auto& [rank, log] : logs) {
    diagnosis_.compare(stalled, rank, log);
  }
  std::vector<Awaited> awaited = list_awaited();
  std::erase_if(awaited, [&](const Awaited& peer) { return !logs.contains(peer.rank); });
  for (const Awaited& peer : awaited) {
    if (!request.has_ended() && request.forgo_empty_block(peer, logs[peer.rank])) {
      request.stall_.has_moved = true;
    }
  }
  for (const Awaited& peer : request.stall_.has_moved ? std::vector<Awaited>{} : awaited) {
    diagnosis_.check_awaited(stalled, peer, logs[peer.rank]);
  }
}

}  // namespace tutti
