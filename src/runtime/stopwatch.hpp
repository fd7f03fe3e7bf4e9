#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <mutex>
#include <span>

#include "runtime/race.hpp"

namespace tutti {

/// Times a duel's calls in flight, each from its start until the program sees it complete. What the
/// program computes meanwhile counts on both sides alike, so a call that it hides gains nothing.
class Stopwatch {
  using Clock = std::chrono::steady_clock;
  struct Sheet {
    std::mutex mutex;
    Race::Samples samples{};
    Clock::time_point last_stop;
  };

 public:
  /// One call's time. Any thread may stop it, also after the stopwatch is gone.
  struct Lap {
    std::shared_ptr<Sheet> sheet;
    std::size_t place;
    std::int64_t work;
    Clock::time_point start = Clock::now();

    void stop() const {
      const std::lock_guard lock{sheet->mutex};
      const Clock::time_point now = Clock::now();
      // Time in which several calls were open counts once.
      const std::chrono::nanoseconds time =
          now - std::max(start, std::exchange(sheet->last_stop, now));
      sheet->samples[place] += time.count();
      sheet->samples[place + 1] += work;
    }
  };

  /// `place` is in a race's samples.
  Lap start(std::size_t place, std::int64_t work) {
    return {sheet_ ? sheet_ : sheet_ = std::make_shared<Sheet>(), place, work};
  }

  /// Hands over the laps that have been stopped, and forgets the rest.
  void read(std::span<std::int64_t> samples) {
    if (const std::shared_ptr<Sheet> sheet = std::exchange(sheet_, nullptr)) {
      const std::lock_guard lock{sheet->mutex};
      std::copy_n(sheet->samples.begin(), samples.size(), samples.begin());
    }
  }

 private:
  std::shared_ptr<Sheet> sheet_;
};

}  // namespace tutti
