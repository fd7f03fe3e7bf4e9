#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <vector>

#include "common/ticks.hpp"
#include "report/run_report.hpp"

namespace tutti::mpi {

/// A row of the report while it is being counted. Threads may share it.
struct Tally {
  CallRow row;
  std::atomic<std::uint64_t> count{0};
  std::atomic<std::uint64_t> spent_ticks{0};
  std::atomic<std::uint64_t> least_bytes{UINT64_MAX};
  std::atomic<std::uint64_t> most_bytes{0};

  void add(std::uint64_t bytes, std::uint64_t call_ticks);
};

/// What this rank has to put into the report.
class Ledger {
 public:
  /// The tally of the calls that `row` describes. It lives as long as the ledger.
  Tally& tally_of(const CallRow& row);
  /// True the first time that it is given this text.
  bool note(const std::string& text);
  [[nodiscard]] RunReport report();

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Tally>> tallies_;
  std::vector<std::string> notes_;
  std::chrono::steady_clock::time_point start_time_ = std::chrono::steady_clock::now();
  std::uint64_t start_ticks_ = ticks();
};

}  // namespace tutti::mpi
