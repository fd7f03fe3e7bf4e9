#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "common/ticks.hpp"
#include "report/run_report.hpp"

namespace tutti {

/// A row of the report while it is being counted. Threads may share it.
struct RowCounter {
  CallRow row;
  std::atomic<std::uint64_t> count{0};
  std::atomic<std::uint64_t> spent_ticks{0};
  std::atomic<std::uint64_t> least_bytes{UINT64_MAX};
  std::atomic<std::uint64_t> most_bytes{0};

  void add(std::uint64_t bytes, std::uint64_t call_ticks);
};

/// Any thread may read it. One thread at a time pays for no atomic addition.
class CallCounter {
 public:
  std::uint64_t add_one(bool is_threaded) {
    if (is_threaded) {
      return value_.fetch_add(1, std::memory_order_relaxed) + 1;
    }
    value_.store(value() + 1, std::memory_order_relaxed);
    return value();
  }
  [[nodiscard]] std::uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

/// What this rank has to put into the report.
class Statistics {
 public:
  /// The counter of the calls that `row` describes. It lives as long as this.
  RowCounter& counter_of(const CallRow& row);
  /// The same for calls that were passed on unseen. Both texts last, and are told by their address.
  RowCounter& counter_of_passed(std::string_view collective, std::string_view reason);
  /// The counter of the same row under another collective's name, which lasts.
  RowCounter& counter_like(const RowCounter& other, std::string_view collective);
  /// True the first time that it is given this text.
  bool note(const std::string& text);
  /// This rank, one of so many, has waited that long for a late one.
  void add_wait(int late_rank, double seconds, int waiting_ranks);
  /// Time that the native MPI would not have taken, beside that of the collectives' algorithms.
  void add_overhead(std::uint64_t spent_ticks) {
    overhead_ticks_.fetch_add(spent_ticks, std::memory_order_relaxed);
  }

  [[nodiscard]] double seconds_per_tick() const;
  [[nodiscard]] double overhead_seconds() const {
    return static_cast<double>(overhead_ticks_) * seconds_per_tick();
  }
  /// Its late ranks lack their hosts.
  [[nodiscard]] RunReport report();

  CallCounter served;

 private:
  template <typename Describe>
  RowCounter& counter_at(std::string_view collective, const void* address, Describe describe);

  std::mutex mutex_;
  std::vector<std::unique_ptr<RowCounter>> counters_;
  std::map<std::pair<const char*, const void*>, RowCounter*> by_address_;
  std::vector<std::string> notes_;
  std::map<int, double> seconds_by_late_rank_;
  double waiting_seconds_ = 0;
  std::atomic<std::uint64_t> overhead_ticks_ = 0;
  std::chrono::steady_clock::time_point start_time_ = std::chrono::steady_clock::now();
  std::uint64_t start_ticks_ = ticks();
};

}  // namespace tutti
