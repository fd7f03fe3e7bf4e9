#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "common/ticks.hpp"
#include "reduce/copy.hpp"

namespace tutti {

/// Finds out how best to fill memory that a peer only reads. An ordinary store must first take the
/// line from the reader, which is cheap within one cache and slow between two; a streaming store
/// takes none, but sends the reader to main memory. Unbound ranks and virtual processors move, so
/// only the clock can tell which holds. The choice changes no result, and no peer needs to know it.
class StoreGauge {
 public:
  /// Shorter messages end before their stores do, so they cannot be timed.
  static constexpr std::size_t least_bytes = 8 << 10;

  void copy(std::byte* to, const std::byte* from, std::size_t bytes) {
    if (bytes < least_bytes) {
      return copy_bytes(to, from, bytes);
    }
    const std::uint64_t start = ticks();
    copy_long(to, from, bytes, streams_);
    record(ticks() - start, bytes);
  }

  [[nodiscard]] bool streams() const { return streams_; }

  /// Tells it how long a message took to write, in the way that `streams` asked for.
  void record(std::uint64_t ticks, std::size_t bytes) {
    // The best of a batch, as page faults and interrupts only ever add time.
    best_ = std::min(best_, static_cast<float>(ticks) / static_cast<float>(bytes));
    if (++messages_ % batch_messages != 0) {
      return;
    }
    (streams_ ? streaming_cost_ : cached_cost_) = best_;
    best_ = unknown;
    const bool should_stream = cached_cost_ > readers_handicap * streaming_cost_;
    const bool is_trial = messages_ / batch_messages % batches_per_trial == 1;
    streams_ = should_stream != is_trial;
  }

 private:
  static constexpr unsigned batch_messages = 8;
  static constexpr unsigned batches_per_trial = 64;
  static constexpr float readers_handicap = 1.5F;
  static constexpr float unknown = std::numeric_limits<float>::infinity();

  bool streams_ = false;
  unsigned messages_ = 0;
  float best_ = unknown;
  float cached_cost_ = unknown;
  float streaming_cost_ = unknown;
};

}  // namespace tutti
