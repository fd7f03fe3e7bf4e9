#include "runtime/engine.hpp"

#include <sched.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <thread>

#include "runtime/floating_point.hpp"

namespace tutti {
namespace {

/// A poll that makes a system call takes as long as many that read memory.
constexpr long slow_poll_weight = 16;
constexpr long polls_between_rests = 1024;
/// A nap costs its caller at most one part in ten thousand by then.
constexpr double seconds_before_naps = 1;
constexpr std::chrono::microseconds nap{50};
/// In Finalize: about a second of naps.
constexpr long polls_between_checks = 8192;

/// A team runs four long calls at once, or many more that only wait for a network.
constexpr std::size_t heavy_call_bytes = 32 << 10;
constexpr int heavy_call_weight = 16;
constexpr int most_running_weight = 4 * heavy_call_weight;
constexpr int most_steps_in_a_look = 16;
constexpr unsigned native_polls_between_answers = 1 << 14;
constexpr std::chrono::seconds patience_with_leftovers{2};

void relax_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

Engine::Engine(NativeMpi& native, SharedMemory* memory, Options options)
    : native_(native),
      memory_(memory),
      options_(options),
      is_threaded_(native.is_threaded),
      private_log_(memory == nullptr ? std::make_unique<LogWords>() : nullptr),
      log_(memory == nullptr ? *private_log_ : memory->own().log),
      diagnosis_(native, memory, wires_, log_) {}

bool Engine::take_lock(bool must_have) {
  const auto try_lock = [this] {
    return !is_locked_.load(std::memory_order_relaxed) &&
           !is_locked_.exchange(true, std::memory_order_acquire);
  };
  if (!must_have) {
    return contenders_.load(std::memory_order_relaxed) == 0 && try_lock();
  }
  if (!try_lock()) {
    ++contenders_;
    for (int tries = 0; !try_lock(); ++tries) {
      tries < eager_polls() ? relax_processor() : void(sched_yield());
    }
    --contenders_;
  }
  return true;
}

void Engine::run(Request& request) {
  {
    const Turn turn{*this, true};
    assert(turn);
    request.begin(log_, idle_, true);
    if (request.is_done() || (request.progress() && request.is_done())) {
      return;
    }
  }
  wait(request);
}

void Engine::start(Request& request, bool is_wire_native) {
  const PlannedCall& planned = request.planned();
  Request::Flight& flight = request.flight;
  const bool has_wire = request.channel().wire != nullptr;
  flight.is_started = true;
  flight.needs_native = (has_wire && is_wire_native) || planned.call.reducer.user_op != nullptr;
  flight.weight = 0;
  is_attended_.store(true, std::memory_order_relaxed);
  const Turn turn{*this, true};
  if (planned.flags == nullptr || has_wire) {
    return start_in_turn(request);
  }
  // All else can wait until the call turns out to take long, and most never do.
  request.post_early();
  in_flight_.push_back(&request);
  has_flights_.store(true, std::memory_order_relaxed);
}

[[gnu::noinline]] void Engine::start_in_turn(Request& request) {
  const std::size_t bytes = request.planned().call.bytes;
  const Path path = request.planned().decision->path;
  const bool is_short =
      path == Path::short_task ||
      (path == Path::exchange && request.channel().wire == nullptr && bytes <= short_message_bytes);
  Request::Flight& flight = request.flight;
  flight.weight = is_short ? 0 : bytes < heavy_call_bytes ? 1 : heavy_call_weight;
  if (flight.weight != 0) {
    // Only older calls hold one back, so the oldest runs on all ranks, however each weighs them.
    Queue& queue = queue_of(request);
    if (queue.running_weight >= most_running_weight) {
      (queue.first == nullptr ? queue.first : queue.last->flight.next_queued) = &request;
      queue.last = &request;
      return;
    }
    queue.running_weight += flight.weight;
  }
  take_off(request);
  if (!request.is_done()) {
    request.progress();
  }
  if (request.is_done()) {
    in_flight_.pop_back();
    land(request);
  }
  has_flights_.store(!in_flight_.empty(), std::memory_order_relaxed);
}

Engine::Queue& Engine::queue_of(const Request& request) {
  const std::uint64_t team = request.channel().number.team;
  auto queue = std::ranges::find(queues_, team, &Queue::team);
  if (queue == queues_.end()) {
    queue = std::ranges::find(queues_, 0, &Queue::running_weight);
  }
  Queue& found = queue == queues_.end() ? queues_.emplace_back() : *queue;
  found.team = team;
  return found;
}

void Engine::take_off(Request& request) {
  request.begin(log_, idle_, false);
  flights_on_wires_ += request.channel().wire != nullptr ? 1 : 0;
  in_flight_.push_back(&request);
}

void Engine::land(Request& request) {
  flights_on_wires_ -= request.channel().wire != nullptr ? 1 : 0;
  if (request.flight.weight != 0) {
    Queue& queue = queue_of(request);
    queue.running_weight -= request.flight.weight;
    while (queue.first != nullptr && queue.running_weight < most_running_weight) {
      Request& next = *std::exchange(queue.first, queue.first->flight.next_queued);
      queue.running_weight += next.flight.weight;
      take_off(next);
    }
  }
  request.flight.has_landed.store(true, std::memory_order_release);
}

/// Most short calls are over in a few polls, which need not look at anything else.
[[gnu::always_inline]] inline bool Engine::hurry(Request& request) {
  const Turn turn{*this, false};
  if (!turn || has_landed(request)) {
    return false;
  }
  int polls = eager_polls() / 8;
  if (request.flight.is_early) {
    request.finish_early(log_, polls + 1);
  } else {
    while (--polls >= 0 && !request.is_done()) {
      request.progress();
    }
  }
  if (!request.is_done()) {
    return false;
  }
  in_flight_.back() == &request ? in_flight_.pop_back() : void(std::erase(in_flight_, &request));
  has_flights_.store(!in_flight_.empty(), std::memory_order_relaxed);
  flights_on_wires_ -= request.channel().wire != nullptr ? 1 : 0;
  request.flight.has_landed.store(true, std::memory_order_release);
  return true;
}

void Engine::wait(Request& request) {
  if (request.flight.is_started && request.flight.weight == 0 && hurry(request)) {
    return;
  }
  for (Pause pause{}; !has_landed(request) && (pause = poll(&request)) != Pause::is_over;) {
    take(pause);
  }
}

bool Engine::look(bool may_rest) {
  int steps = 0;
  Pause pause{};
  while ((pause = poll(nullptr)) == Pause::has_moved && ++steps < most_steps_in_a_look) {
  }
  if (steps == 0 && pause != Pause::is_over && (may_rest || options_.is_oversubscribed)) {
    take(may_rest ? pause : Pause::yield);
  }
  return steps != 0;
}

void Engine::take(Pause pause) {
  if (pause == Pause::spin) {
    relax_processor();
  } else if (pause == Pause::yield) {
    sched_yield();
  } else if (pause == Pause::sleep) {
    std::this_thread::sleep_for(nap);
  }
}

Engine::Pause Engine::poll(Request* awaited) {
  is_attended_.store(true, std::memory_order_relaxed);
  const Turn turn{*this, false};
  if (!turn) {
    return Pause::yield;
  }
  if (awaited == nullptr && in_flight_.empty()) {
    return Pause::is_over;
  }
  const std::uint64_t slow_moves = memory_ != nullptr ? memory_->slow_moves() : 0;
  Transport* wire = awaited != nullptr ? awaited->channel().wire : nullptr;
  // Most ranks of a host only wait for neighbours, and a look at the network would slow them.
  wire = wire != nullptr && wire->has_open_transfers() ? wire : nullptr;
  const bool is_wire_busy = flights_on_wires_ != 0
                                ? std::ranges::count_if(wires_, &Transport::progress) != 0
                                : wire != nullptr && wire->progress();
  const bool is_blocking = awaited != nullptr && !awaited->flight.is_started;
  bool has_moved = is_blocking && advance(*awaited);
  has_moved = (!in_flight_.empty() && advance_in_flight()) || has_moved;
  if (is_blocking && awaited->is_done()) {
    return Pause::is_over;
  }
  long& polls = awaited != nullptr ? awaited->stall.polls : vain_looks_;
  if (has_moved || (memory_ != nullptr && memory_->slow_moves() != slow_moves)) {
    polls = 0;
    return Pause::has_moved;
  }
  // A yield takes as long as a slow poll.
  const long weight = options_.is_oversubscribed                  ? 4 * slow_poll_weight
                      : wire != nullptr || flights_on_wires_ != 0 ? slow_poll_weight
                                                                  : 1;
  if ((polls += weight) % polls_between_rests < weight) {
    return rest(awaited);
  }
  // Messages of later calls may be queued ahead of the one that is awaited.
  return is_wire_busy                 ? Pause::none
         : options_.is_oversubscribed ? Pause::yield
         : polls > eager_polls()      ? Pause::spin
                                      : Pause::none;
}

bool Engine::advance(Request& request) {
  const bool has_moved = request.progress();
  request.stall.is_timed = request.stall.is_timed && !has_moved;
  return has_moved;
}

bool Engine::advance_in_flight(bool may_call_native) {
  bool has_moved = false;
  std::size_t kept = 0;
  // NOLINTNEXTLINE(modernize-loop-convert): one that lands may add others.
  for (std::size_t index = 0; index < in_flight_.size(); ++index) {
    Request& request = *in_flight_[index];
    if (std::exchange(request.flight.is_early, false)) {
      request.begin(log_, idle_, false);
    }
    if (!request.is_done() && (may_call_native || !request.flight.needs_native)) {
      has_moved = advance(request) || has_moved;
    }
    if (request.is_done()) {
      land(request);
      has_moved = true;
    } else {
      in_flight_[kept++] = &request;
    }
  }
  in_flight_.resize(kept);
  has_flights_.store(kept != 0, std::memory_order_relaxed);
  return has_moved;
}

/// A call in flight that the diagnosis finishes lands at the next poll.
Engine::Pause Engine::rest(Request* awaited) {
  // A peer may need the program's own messages to move before it can join.
  native_.drive_host();
  serve_wires();
  const bool is_blocking = awaited != nullptr && !awaited->flight.is_started;
  double seconds = is_blocking ? look_into(*awaited, true) : HUGE_VAL;
  for (Request* request : in_flight_) {
    seconds = std::min(seconds, request->is_done() ? 0 : look_into(*request, request == awaited));
  }
  // The processors may be shared in ways that we cannot see, as with the program's own threads.
  return is_blocking && awaited->is_done() ? Pause::is_over
         : seconds > seconds_before_naps   ? Pause::sleep
                                           : Pause::yield;
}

/// Returns for how many seconds it has stood still. A call that nobody waits for may do so for
/// ever.
double Engine::look_into(Request& request, bool is_awaited) {
  const DefaultFloatingPoint environment;
  const auto now = std::chrono::steady_clock::now();
  Request::Stall& stall = request.stall;
  if (!stall.is_timed) {
    stall = {stall.polls, true, now};
  }
  const double seconds = std::chrono::duration<double>{now - stall.since}.count();
  diagnosis_.examine(request, seconds);
  if (is_awaited && options_.timeout_seconds > 0 && seconds > options_.timeout_seconds &&
      !request.is_done()) {
    diagnosis_.time_out(request, options_.timeout_seconds);
  }
  return seconds;
}

void Engine::serve_wires() {
  std::ranges::for_each(wires_, &Transport::progress);
  diagnosis_.answer();
}

void Engine::attend() {
  if (const Turn turn{*this, false}; turn) {
    native_.drive_host();
    serve_wires();
    advance_in_flight();
    diagnosis_.check_strays(true);
  }
}

void Engine::attend_from_native() {
  const unsigned polls = native_polls_.load(std::memory_order_relaxed) + 1;
  native_polls_.store(polls, std::memory_order_relaxed);
  const bool is_due = polls % native_polls_between_answers == 0;
  if (!is_due && !has_flights()) [[likely]] {
    return;
  }
  is_attended_.store(true, std::memory_order_relaxed);
  if (const Turn turn{*this, false}; turn) {
    if (is_due) {
      serve_wires();
      diagnosis_.check_native_call();
    } else if (flights_on_wires_ != 0) {
      std::ranges::for_each(wires_, &Transport::progress);
    }
    advance_in_flight();
  }
}

bool Engine::step_in() {
  const Turn turn{*this, false};
  if (!turn) {
    return false;
  }
  const std::uint64_t slow_moves = memory_ != nullptr ? memory_->slow_moves() : 0;
  const Transport* last = nullptr;
  for (const Request* request : in_flight_) {
    if (Transport* wire = request->channel().wire;
        wire != nullptr && !request->flight.needs_native && std::exchange(last, wire) != wire) {
      wire->progress();
    }
  }
  return advance_in_flight(false) || (memory_ != nullptr && memory_->slow_moves() != slow_moves);
}

/// A program that never waits for a call is wrong, but passes under a native MPI.
void Engine::land_leftovers() {
  using Clock = std::chrono::steady_clock;
  for (auto moved = Clock::now();
       has_flights() && Clock::now() - moved < patience_with_leftovers;) {
    moved = look(true) ? Clock::now() : moved;
  }
  const Turn turn{*this, true};
  for (const Request* request : in_flight_) {
    diagnosis_.ignore(request->channel().call);
  }
}

void Engine::finish() {
  land_leftovers();
  with_log([](CallLog& log) { log.append({.call = 1}); });
  long polls = 0;
  const auto while_waiting = [&] {
    const Turn turn{*this, true};
    serve_wires();
    if (polls % polls_between_checks == polls_between_checks - 1) {
      diagnosis_.check_neighbours();
    }
    ++polls < polls_between_rests ? void(sched_yield()) : std::this_thread::sleep_for(nap);
  };
  native_.barrier(while_waiting);
  {
    const Turn turn{*this, true};
    serve_wires();
    diagnosis_.check_leftovers();
  }
  // A rank that has found a message left over needs its sender's answer.
  polls = 0;
  native_.barrier(while_waiting);
  const Turn turn{*this, true};
  wires_.clear();
}

void Engine::add_wire(Transport& wire) {
  const Turn turn{*this, true};
  if (std::ranges::find(wires_, &wire) == wires_.end()) {
    wires_.push_back(&wire);
  }
}

void Engine::ignore(std::uint64_t call) {
  const Turn turn{*this, true};
  diagnosis_.ignore(call);
}

}  // namespace tutti
