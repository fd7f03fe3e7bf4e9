#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "common/text.hpp"

namespace tutti::cli {

/// While it lives, says on stderr what is being done: first after 2 s, and then ever more seldom.
class Progress {
 public:
  explicit Progress(std::string stage) : stage_(std::move(stage)) {}

  void reach(std::string stage) {
    const std::lock_guard lock{mutex_};
    stage_ = std::move(stage);
  }

 private:
  void speak_until(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    std::condition_variable_any never;
    for (int seconds = 0;;) {
      const int pause = std::clamp(seconds, 2, 10);
      if (never.wait_for(lock, stop, std::chrono::seconds{pause},
                         [&] { return stop.stop_requested(); })) {
        return;
      }
      seconds += pause;
      warn(fmt::format("[{} s] {}", seconds, stage_));
    }
  }

  std::mutex mutex_;
  std::string stage_;
  std::jthread speaker_{[this](const std::stop_token& stop) { speak_until(stop); }};
};

}  // namespace tutti::cli
