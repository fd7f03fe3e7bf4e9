#include "runtime/engine/progress_thread.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include "common/process.hpp"

namespace tutti {
namespace {

/// It may share a core with the program, which then pays for each look.
constexpr std::chrono::microseconds shortest_period{100};
constexpr std::chrono::microseconds longest_period{4000};
constexpr int idle_looks_before_sleep = 250;
/// In case a start did not see that it had just gone to sleep.
constexpr std::chrono::seconds longest_sleep{1};
/// For a peer's next step.
constexpr std::chrono::microseconds patience_with_peers{30};
/// A short call takes fewer, and is no reason to look more often.
constexpr int steps_of_a_long_call = 3;

}  // namespace

void ProgressThread::wake() {
  const std::lock_guard lock{mutex_};
  is_alert_ = true;
  alarm_.notify_one();
  if (!thread_.joinable() && !is_ending_) {
    engine_.admit_threads();
    const BlockedSignals blocked;
    thread_ = std::thread{[this] {
      pthread_setname_np(pthread_self(), "tutti-progress");
      try {
        run();
      } catch (const std::exception& error) {
        native_.abort(fmt::format("failed in a call in flight: {}", error.what()));
      }
    }};
  }
}

void ProgressThread::stop() {
  std::unique_lock lock{mutex_};
  is_ending_ = true;
  alarm_.notify_one();
  lock.unlock();
  if (thread_.joinable()) {
    thread_.join();
  }
}

void ProgressThread::run() {
  std::chrono::microseconds period = shortest_period;
  for (int idle_looks = 0; doze(period, idle_looks >= idle_looks_before_sleep);) {
    const bool is_attended = engine_.is_attended();
    const bool is_idle = !is_attended && !engine_.has_flights();
    idle_looks = is_idle ? std::min(idle_looks + 1, idle_looks_before_sleep) : 0;
    engine_.forget_attendance();
    const bool was_needed = !is_attended && work() >= steps_of_a_long_call;
    period = was_needed ? shortest_period : std::min(2 * period, longest_period);
  }
}

bool ProgressThread::doze(std::chrono::microseconds period, bool is_idle) {
  std::unique_lock lock{mutex_};
  is_alert_ = !is_idle;
  alarm_.wait_for(lock, is_idle ? longest_sleep : period,
                  [&] { return is_ending_ || (is_idle && is_alert_); });
  return !is_ending_;
}

/// Returns how many steps it took.
int ProgressThread::work() {
  using Clock = std::chrono::steady_clock;
  int steps = 0;
  for (auto moved = Clock::now(); engine_.has_flights() && !engine_.is_attended() &&
                                  Clock::now() - moved < patience_with_peers;) {
    if (engine_.progress(Engine::Caller::progress_thread) == Engine::Round::moved) {
      moved = Clock::now();
      ++steps;
    }
  }
  return steps;
}

}  // namespace tutti
