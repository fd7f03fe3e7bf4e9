#pragma once

#include <atomic>
#include <cassert>

#include "runtime/system.hpp"

namespace tutti {

/// A lock for `std::unique_lock`. A thread that only polls uses `try_lock`, and gives way to those
/// that must have it. While the process has one thread in MPI it costs no atomic instruction, and
/// only keeps the native MPI's callbacks out.
class PollingLock {
 public:
  PollingLock(System& system, bool is_threaded) : system_(system), is_threaded_(is_threaded) {}

  /// By the only thread, while it does not hold the lock.
  void admit_threads() {
    if (!is_threaded_) {
      is_threaded_ = true;
    }
  }

  bool try_lock() { return contenders_.load(std::memory_order_relaxed) == 0 && take(); }
  void lock() {
    if (!take()) [[unlikely]] {
      contend();
    }
  }
  void unlock() { is_locked_.store(false, std::memory_order_release); }

 private:
  bool take() {
    if (is_locked_.load(std::memory_order_relaxed)) {
      return false;
    }
    if (is_threaded_) {
      return !is_locked_.exchange(true, std::memory_order_acquire);
    }
    is_locked_.store(true, std::memory_order_relaxed);
    return true;
  }

  [[gnu::noinline]] void contend() {
    assert(is_threaded_);
    // A holder that is running lets go within about so many tries.
    constexpr int tries_before_yielding = 4096;
    ++contenders_;
    for (long tries = 0; !take(); ++tries) {
      if (tries >= tries_before_yielding) {
        system_.yield();
      }
    }
    --contenders_;
  }

  System& system_;
  bool is_threaded_;
  std::atomic<bool> is_locked_ = false;
  std::atomic<int> contenders_ = 0;
};

}  // namespace tutti
