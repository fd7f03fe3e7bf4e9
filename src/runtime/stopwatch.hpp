#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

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
    std::int64_t starts = 0;
  };

 public:
  /// One call's time. Any thread may stop it, also after the stopwatch is gone.
  struct Lap {
    std::shared_ptr<Sheet> sheet;
    std::size_t place;
    std::int64_t work;
    std::int64_t most_starts;
    Clock::time_point start = Clock::now();

    void stop() const {
      const std::lock_guard lock{sheet->mutex};
      const Clock::time_point now = Clock::now();
      // Time in which several calls were open counts once.
      const std::chrono::nanoseconds time =
          now - std::max(start, std::exchange(sheet->last_stop, now));
      sheet->samples[place] += time.count();
      // A call that stays open for over a turn may run beside the rival's. So much work makes the
      // heat unusual, which wins nothing and lengthens the next.
      constexpr std::int64_t spoiling_work = std::int64_t{1} << 36;
      sheet->samples[place + 1] += sheet->starts > most_starts ? spoiling_work : work;
    }
  };

  /// For each call of a duel, before the race counts it. None if it is not timed.
  std::optional<Lap> start(const Race& race, std::int64_t work) {
    if (!sheet_) {
      sheet_ = std::make_shared<Sheet>();
    }
    const std::lock_guard lock{sheet_->mutex};
    const std::int64_t most_starts = ++sheet_->starts + race.calls_per_turn();
    const std::optional<std::size_t> place = race.sample_place();
    return place ? std::optional{Lap{sheet_, *place, work, most_starts}} : std::nullopt;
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
