#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "common/process.hpp"

namespace tutti::fabric {

/// A thread that calls a function at intervals, under a lock, and takes none of the program's
/// signals.
class Ticker {
 public:
  Ticker(std::chrono::milliseconds interval, std::function<void()> tick) {
    const BlockedSignals blocked;
    thread_ = std::thread([this, interval, tick = std::move(tick)] {
      std::unique_lock held(mutex_);
      while (!stopped_.wait_for(held, interval, [this] { return is_stopped_; })) {
        tick();
      }
    });
  }

  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;

  ~Ticker() {
    {
      const std::lock_guard held(mutex_);
      is_stopped_ = true;
    }
    stopped_.notify_one();
    thread_.join();
  }

  /// No tick runs while the result lives.
  [[nodiscard]] std::unique_lock<std::mutex> pause() { return std::unique_lock(mutex_); }

 private:
  std::mutex mutex_;
  std::condition_variable stopped_;
  bool is_stopped_ = false;
  std::thread thread_;
};

}  // namespace tutti::fabric
