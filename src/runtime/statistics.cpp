#include "runtime/statistics.hpp"

#include <algorithm>
#include <tuple>

#include "common/text.hpp"

namespace tutti {
namespace {

auto description(const CallRow& row) {
  return std::tie(row.collective, row.algorithm, row.parameters, row.transport, row.reason);
}

}  // namespace

void RowCounter::add(std::uint64_t bytes, std::int64_t call_nanoseconds) {
  constexpr auto relaxed = std::memory_order_relaxed;
  count.fetch_add(1, relaxed);
  nanoseconds.fetch_add(call_nanoseconds, relaxed);
  for (auto seen = least_bytes.load(relaxed);
       bytes < seen && !least_bytes.compare_exchange_weak(seen, bytes, relaxed);) {
  }
  for (auto seen = most_bytes.load(relaxed);
       bytes > seen && !most_bytes.compare_exchange_weak(seen, bytes, relaxed);) {
  }
}

RowCounter& Statistics::counter_of(const CallRow& row) {
  const std::lock_guard lock{mutex_};
  for (RowCounter& counter : counters_) {
    if (description(counter.row) == description(row)) {
      return counter;
    }
  }
  counters_.emplace_back().row = row;
  return counters_.back();
}

RowCounter& Statistics::counter_of_passed(std::string_view collective, std::string_view reason) {
  std::unique_lock lock{mutex_};
  RowCounter*& known = of_passed_[{collective.data(), reason.data()}];
  if (known == nullptr) {
    lock.unlock();
    RowCounter& counter =
        counter_of({std::string{collective}, "host", "", "host", std::string{reason}});
    lock.lock();
    known = &counter;
  }
  return *known;
}

bool Statistics::note(const std::string& text) {
  const std::lock_guard lock{mutex_};
  const bool is_new = std::ranges::find(notes_, text) == notes_.end();
  if (is_new) {
    notes_.push_back(text);
  }
  return is_new;
}

void Statistics::complain(const std::string& text, bool is_spokesman) {
  if (note(text) && is_spokesman) {
    warn(text);
  }
}

void Statistics::add_wait(int late_rank, double seconds, int waiting_ranks) {
  const std::lock_guard lock{mutex_};
  waiting_seconds_ += seconds;
  seconds_by_late_rank_[late_rank] += seconds / waiting_ranks;
}

RunReport Statistics::report() {
  const std::lock_guard lock{mutex_};
  RunReport report{.notes = notes_};
  report.waiting_seconds = waiting_seconds_;
  report.spared_bytes = spared_bytes;
  for (const auto& [rank, seconds] : seconds_by_late_rank_) {
    if (seconds > 0) {
      report.late_ranks.push_back({rank, "", seconds});
    }
  }
  for (const RowCounter& counter : counters_) {
    CallRow row = counter.row;
    row.count = counter.count;
    row.seconds = seconds_in(counter.nanoseconds);
    row.min_bytes = counter.least_bytes;
    row.max_bytes = counter.most_bytes;
    if (row.count != 0) {
      report.add(row);
      report.collective_seconds += row.seconds;
    }
  }
  return report;
}

}  // namespace tutti
