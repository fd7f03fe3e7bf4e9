#include "runtime/engine.hpp"

#include <sched.h>

#include <algorithm>
#include <cassert>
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

void Engine::start(Request& request) {
  const Turn turn{*this, true};
  request.begin(log_, idle_, false);
  while (!request.is_done() && request.progress() && request.channel().wire == nullptr &&
         request.record().state.path == Path::short_task) {
  }
  if (!request.is_done()) {
    in_flight_.push_back(&request);
  }
}

bool Engine::test(Request& request) { return poll(request) == Pause::is_over; }

void Engine::wait(Request& request) {
  for (;;) {
    switch (poll(request)) {
      case Pause::is_over:
        return;
      case Pause::none:
        break;
      case Pause::spin:
        relax_processor();
        break;
      case Pause::yield:
        sched_yield();
        break;
      case Pause::sleep:
        std::this_thread::sleep_for(nap);
        break;
    }
  }
}

Engine::Pause Engine::poll(Request& request) {
  const Turn turn{*this, false};
  if (!turn) {
    return Pause::yield;
  }
  if (request.is_done()) {
    return Pause::is_over;
  }
  const std::uint64_t slow_moves = memory_ != nullptr ? memory_->slow_moves() : 0;
  Transport* wire = request.channel().wire;
  if (!in_flight_.empty()) {
    std::ranges::for_each(wires_, &Transport::progress);
  } else if (wire != nullptr) {
    wire->progress();
  }
  bool has_moved = request.record().state.is_blocking && advance(request);
  has_moved = (!in_flight_.empty() && advance_in_flight()) || has_moved;
  if (request.is_done()) {
    return Pause::is_over;
  }
  if (has_moved || (memory_ != nullptr && memory_->slow_moves() != slow_moves)) {
    request.stall.polls = 0;
    return Pause::none;
  }
  // A yield takes as long as a slow poll.
  const long polls = request.stall.polls += options_.is_oversubscribed ? 4 * slow_poll_weight
                                            : wire != nullptr          ? slow_poll_weight
                                                                       : 1;
  if (polls % polls_between_rests == 0) {
    return rest(request);
  }
  return options_.is_oversubscribed ? Pause::yield
         : polls > eager_polls()    ? Pause::spin
                                    : Pause::none;
}

bool Engine::advance(Request& request) {
  const bool has_moved = request.progress();
  request.stall.is_timed = request.stall.is_timed && !has_moved;
  return has_moved;
}

bool Engine::advance_in_flight() {
  bool has_moved = false;
  std::erase_if(in_flight_, [&](Request* request) {
    has_moved = (!request->is_done() && advance(*request)) || has_moved;
    return request->is_done();
  });
  return has_moved;
}

Engine::Pause Engine::rest(Request& request) {
  // A peer may need the program's own messages to move before it can join.
  native_.drive_host();
  serve_wires();
  const double seconds = look_into(request);
  for (Request* other : in_flight_) {
    if (other != &request && !other->is_done()) {
      look_into(*other);
    }
  }
  std::erase_if(in_flight_, [](const Request* other) { return other->is_done(); });
  // The processors may be shared in ways that we cannot see, as with the program's own threads.
  return request.is_done()               ? Pause::is_over
         : seconds > seconds_before_naps ? Pause::sleep
                                         : Pause::yield;
}

/// Returns for how many seconds it has stood still.
double Engine::look_into(Request& request) {
  const DefaultFloatingPoint environment;
  const auto now = std::chrono::steady_clock::now();
  Request::Stall& stall = request.stall;
  if (!stall.is_timed) {
    stall = {stall.polls, true, now};
  }
  const double seconds = std::chrono::duration<double>{now - stall.since}.count();
  diagnosis_.examine(request, seconds);
  if (options_.timeout_seconds > 0 && seconds > options_.timeout_seconds && !request.is_done()) {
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
  if (const Turn turn{*this, false}; turn) {
    serve_wires();
    advance_in_flight();
  }
}

void Engine::finish() {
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
