#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "runtime/engine/engine.hpp"

namespace tutti {

/// Moves calls in flight that the program has left alone for a while, as it computes or is blocked
/// in the native MPI. It never calls that MPI, so it needs no thread support of it. Waking a thread
/// costs as much as a hundred short calls, so it looks by the clock instead while calls are made.
class ProgressThread {
 public:
  ProgressThread(Engine& engine, NativeMpi& native) : engine_(engine), native_(native) {}
  ProgressThread(const ProgressThread&) = delete;
  ProgressThread& operator=(const ProgressThread&) = delete;
  ~ProgressThread() { stop(); }

  /// After each start of a call that may need it. The first one makes the thread.
  void alert() {
    if (!is_alert_.load(std::memory_order_relaxed)) [[unlikely]] {
      wake();
    }
  }
  void stop();

 private:
  void wake();
  void run();
  /// False once it is to end.
  bool doze(std::chrono::microseconds period, bool is_idle);
  int work();

  Engine& engine_;
  NativeMpi& native_;
  std::atomic<bool> is_alert_ = false;
  std::mutex mutex_;
  std::condition_variable alarm_;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace tutti
