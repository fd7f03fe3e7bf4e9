#include "runtime/engine/engine.hpp"

#include <algorithm>
#include <cassert>
#include <mutex>

namespace tutti {
namespace {

/// A long call keeps a core busy, so it weighs as much as many that only wait for a network.
constexpr std::size_t heavy_call_bytes = 32 << 10;
constexpr int heavy_call_weight = 16;

constexpr std::size_t flights_in_a_round = 2;
constexpr int most_rounds_in_a_test = 32;

// In Finalize.
constexpr std::int64_t patience_with_leftovers_nanoseconds = 2'000'000'000;
constexpr std::int64_t nanoseconds_between_last_checks = 1'000'000'000;

}  // namespace

Engine::Engine(NativeMpi& native, System& system, SharedMemory* memory, Transport* wire,
               Options options)
    : native_(native),
      system_(system),
      memory_(memory),
      wire_(wire),
      options_(options),
      timeout_nanoseconds_(
          static_cast<std::int64_t>(std::min(options.timeout_seconds * 1e9, 1e18))),
      lock_(system, native.is_threaded),
      private_log_(memory == nullptr ? std::make_unique<LogWords>() : nullptr),
      log_(memory == nullptr ? *private_log_ : memory->own().log),
      inquiry_(memory, wire, log_),
      diagnosis_(native, system, inquiry_, log_) {}

bool Engine::needs_native(const Request& request) const {
  return (options_.is_wire_native && request.channel_->wire != nullptr) ||
         request.bound_->call.reducer.user_op != nullptr;
}

[[gnu::flatten]] void Engine::start(Request& request) {
  assert(request.is_over());
  const bool is_blocking = request.is_blocking();
  request.is_over_.store(false, std::memory_order_relaxed);
  request.mode_.reset();
  const std::lock_guard held{lock_};
  request.weight_ = 0;
  if (!is_blocking) {
    is_attended_.store(true, std::memory_order_relaxed);
    if (must_queue(request)) {
      request.keep_mode();
      return;
    }
  }
  request.begin(log_, idle_, true);
  if (request.has_ended()) {
    mark_over(request);
  } else if (!is_blocking) {
    request.keep_mode();
    add_to_flight(request);
  }
}

/// Only older calls hold one back, so the oldest runs on all ranks, however each weighs them.
/// Persistent calls have no order, and the program has bounded their number itself.
bool Engine::must_queue(Request& request) {
  const std::size_t bytes = request.call_->bytes;
  const Path path = request.route_->decision->path;
  const bool is_long = path == Path::schedule ||
                       (path == Path::exchange &&
                        (request.channel_->wire != nullptr || bytes > short_message_bytes));
  if (!is_long || request.bound_->prepared->demand.form == CallForm::persistent) {
    return false;
  }
  return join_queue(request);
}

[[gnu::noinline]] bool Engine::join_queue(Request& request) {
  request.weight_ = request.call_->bytes < heavy_call_bytes ? 1 : heavy_call_weight;
  Queue& queue = queues_[request.channel_->number.team];
  if (queue.running_weight >= options_.thresholds.most_running_weight) {
    queue.waiting.push_back(&request);
    return true;
  }
  queue.running_weight += request.weight_;
  return false;
}

void Engine::add_to_flight(Request& request) {
  request.place_in_flight_ = in_flight_.size();
  in_flight_.push_back(&request);
  has_flights_.store(true, std::memory_order_relaxed);
}

void Engine::remove_from_flight(Request& request) {
  assert(in_flight_[request.place_in_flight_] == &request);
  Request& last = *in_flight_.back();
  last.place_in_flight_ = request.place_in_flight_;
  in_flight_[last.place_in_flight_] = &last;
  in_flight_.pop_back();
  request.place_in_flight_ = Request::not_in_flight;
  has_flights_.store(!in_flight_.empty(), std::memory_order_relaxed);
}

[[gnu::noinline]] void Engine::leave_queue(const Request& request) {
  const auto place = queues_.find(request.channel_->number.team);
  Queue& queue = place->second;
  queue.running_weight -= request.weight_;
  for (; !queue.waiting.empty() && queue.running_weight < options_.thresholds.most_running_weight;
       queue.waiting.pop_front()) {
    Request& next = *queue.waiting.front();
    queue.running_weight += next.weight_;
    next.begin(log_, idle_, false);
    add_to_flight(next);
  }
  if (queue.running_weight == 0) {
    queues_.erase(place);
  }
}

void Engine::mark_over(Request& request) {
  if (request.place_in_flight_ != Request::not_in_flight) {
    remove_from_flight(request);
  }
  if (request.weight_ != 0) {
    leave_queue(request);
  }
  // Pairs with `is_over`: its owner may now read the output, and use the request again.
  request.is_over_.store(true, std::memory_order_release);
}

Request& Engine::next_in_flight() {
  next_in_flight_ = next_in_flight_ + 1 < in_flight_.size() ? next_in_flight_ + 1 : 0;
  return *in_flight_[next_in_flight_];
}

bool Engine::step(Request& request) {
  const auto slow_moves = [this] { return memory_ != nullptr ? memory_->slow_moves() : 0; };
  const std::uint64_t slow_moves_before = slow_moves();
  const bool has_moved = request.has_ended() || request.step() || slow_moves() != slow_moves_before;
  request.stall_.has_moved = request.stall_.has_moved || has_moved;
  if (request.has_ended()) {
    mark_over(request);
    return true;
  }
  return has_moved;
}

[[gnu::flatten]] Engine::Round Engine::progress(Caller caller, Request* first) {
  const bool may_call_native = caller != Caller::progress_thread;
  if (may_call_native) {
    is_attended_.store(true, std::memory_order_relaxed);
  }
  const std::unique_lock held{lock_, std::try_to_lock};
  if (!held) {
    return Round::locked_out;
  }
  // Most ranks of a host only wait for local ranks, and a look at the network would slow them.
  const bool looks_at_wire = wire_ != nullptr && (may_call_native || !options_.is_wire_native) &&
                             wire_->has_open_transfers();
  bool has_moved = looks_at_wire && wire_->progress();
  if (first != nullptr && first->is_running()) {
    has_moved = step(*first) || has_moved;
  }
  for (std::size_t turn = 0; turn < std::min(flights_in_a_round, in_flight_.size()); ++turn) {
    if (Request& request = next_in_flight();
        &request != first && (may_call_native || !needs_native(request))) {
      has_moved = step(request) || has_moved;
    }
  }
  if (may_call_native && (--rounds_to_inspection_ == 0 || caller == Caller::passer_by))
      [[unlikely]] {
    rounds_to_inspection_ = options_.thresholds.rounds_between_inspections;
    inspect(caller, first);
  }
  if (has_moved) {
    return Round::moved;
  }
  return looks_at_wire && options_.is_wire_native ? Round::nothing_on_native_wire : Round::nothing;
}

/// A peer may need the program's own messages to move before it can join the call. A yield beside a
/// thread that computes would give a whole time slice away, so it is only for others that wait.
void Engine::give_way(Round round) {
  if (round != Round::nothing_on_native_wire) {
    native_.drive();
  }
  const bool do_others_wait = options_.is_oversubscribed || round == Round::locked_out ||
                              waiters_.load(std::memory_order_relaxed) > 1;
  if (round != Round::moved && do_others_wait) {
    system_.yield();
  }
}

bool Engine::test(Request* request) {
  const auto is_over = [&] { return request != nullptr && request->is_over(); };
  for (int round = 0; round < most_rounds_in_a_test && !is_over(); ++round) {
    if (const Round result = progress(Caller::tester, request); result != Round::moved) {
      give_way(result);
      break;
    }
  }
  return is_over();
}

void Engine::attend() {
  progress(Caller::passer_by);
  native_.drive();
}

void Engine::log_during(const CallRecord& record, const std::function<bool()>& action) {
  std::unique_lock held{lock_};
  const std::size_t place = log_.append(record);
  held.unlock();
  if (!action()) {
    held.lock();
    log_.erase(place, record);
  }
}

void Engine::finish() {
  // A program that never waits for a call is wrong, but passes under a native MPI.
  for (std::int64_t moved_at = system_.now_nanoseconds();
       has_flights() &&
       system_.now_nanoseconds() - moved_at < patience_with_leftovers_nanoseconds;) {
    const Round round = progress(Caller::tester);
    moved_at = round == Round::moved ? system_.now_nanoseconds() : moved_at;
    give_way(round);
  }
  // Nothing else may use the engine from here on.
  lock_.lock();
  std::set<std::uint64_t> unfinished;
  for (const Request* request : in_flight_) {
    unfinished.insert(request->channel_->call);
  }
  log_.append(finalize_record);
  std::int64_t checked_at = system_.now_nanoseconds();
  const auto while_waiting = [&] {
    inquiry_.serve();
    if (const std::int64_t now = system_.now_nanoseconds();
        now - checked_at > nanoseconds_between_last_checks) {
      checked_at = now;
      diagnosis_.check_local_ranks();
    }
    system_.nap();
  };
  native_.barrier(while_waiting);
  inquiry_.serve();
  diagnosis_.check_leftovers(unfinished);
  // A rank that has found a message left over needs its sender's answer.
  native_.barrier(while_waiting);
}

}  // namespace tutti
