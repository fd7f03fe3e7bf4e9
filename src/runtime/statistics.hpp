#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "report/run_report.hpp"

namespace tutti {

constexpr double seconds_in(std::int64_t nanoseconds) {
  return static_cast<double>(nanoseconds) * 1e-9;
}

/// Any thread may read it. One thread at a time pays for no atomic addition.
class CallCounter {
 public:
  std::uint64_t add(std::uint64_t amount, bool is_threaded) {
    if (is_threaded) {
      return value_.fetch_add(amount, std::memory_order_relaxed) + amount;
    }
    value_.store(value() + amount, std::memory_order_relaxed);
    return value();
  }
  std::uint64_t add_one(bool is_threaded) { return add(1, is_threaded); }
  [[nodiscard]] std::uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

/// A row of the report while it is being counted.
struct RowCounter {
  CallRow row;
  bool is_threaded = true;
  CallCounter count;
  CallCounter ticks;
  std::atomic<std::uint64_t> least_bytes{UINT64_MAX};
  std::atomic<std::uint64_t> most_bytes{0};

  void count_call(std::uint64_t bytes);
};

/// What this rank has to put into the report. Any thread may call.
class Statistics {
 public:
  explicit Statistics(bool is_threaded) : is_threaded_(is_threaded) {}

  /// The counter of the calls that `row` describes. It lives as long as this.
  RowCounter& counter_of(const CallRow& row);
  /// The same for calls that were passed on unseen. Both texts last, and are told by their address.
  RowCounter& counter_of_passed(std::string_view collective, std::string_view reason);
  /// True the first time that it is given this text.
  bool note(const std::string& text);
  /// Notes it and, the first time and if `is_spokesman`, prints it.
  void complain(const std::string& text, bool is_spokesman);
  /// Time that the native MPI would not have taken, beside that of the collectives' algorithms.
  void add_overhead(std::int64_t nanoseconds) {
    overhead_nanoseconds_.fetch_add(nanoseconds, std::memory_order_relaxed);
  }

  [[nodiscard]] double overhead_seconds() const { return seconds_in(overhead_nanoseconds_); }
  /// It lacks the job's time and description.
  [[nodiscard]] RunReport report(double seconds_per_tick);

  CallCounter served;
  std::atomic<std::uint64_t> spared_bytes = 0;

 private:
  bool is_threaded_;
  std::mutex mutex_;
  std::deque<RowCounter> counters_;
  std::map<std::pair<const char*, const char*>, RowCounter*> of_passed_;
  std::vector<std::string> notes_;
  std::atomic<std::int64_t> overhead_nanoseconds_ = 0;
};

}  // namespace tutti
