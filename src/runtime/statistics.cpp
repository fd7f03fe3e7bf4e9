#include "runtime/statistics.hpp"

#include <algorithm>
#include <tuple>

namespace tutti {
namespace {

auto description(const CallRow& row) {
  return std::tie(row.collective, row.algorithm, row.parameters, row.transport, row.reason);
}

}  // namespace

void RowCounter::add(std::uint64_t bytes, std::uint64_t call_ticks) {
  constexpr auto relaxed = std::memory_order_relaxed;
  count.fetch_add(1, relaxed);
  spent_ticks.fetch_add(call_ticks, relaxed);
  for (auto seen = least_bytes.load(relaxed);
       bytes < seen && !least_bytes.compare_exchange_weak(seen, bytes, relaxed);) {
  }
  for (auto seen = most_bytes.load(relaxed);
       bytes > seen && !most_bytes.compare_exchange_weak(seen, bytes, relaxed);) {
  }
}

RowCounter& Statistics::counter_of(const CallRow& row) {
  const std::lock_guard lock{mutex_};
  for (const std::unique_ptr<RowCounter>& counter : counters_) {
    if (description(counter->row) == description(row)) {
      return *counter;
    }
  }
  counters_.push_back(std::make_unique<RowCounter>());
  counters_.back()->row = row;
  return *counters_.back();
}

template <typename Describe>
RowCounter& Statistics::counter_at(std::string_view collective, const void* address,
                                   Describe describe) {
  const std::pair key{collective.data(), address};
  std::unique_lock lock{mutex_};
  if (const auto known = by_address_.find(key); known != by_address_.end()) {
    return *known->second;
  }
  lock.unlock();
  CallRow row = describe();
  row.collective = collective;
  RowCounter& counter = counter_of(row);
  lock.lock();
  return *(by_address_[key] = &counter);
}

RowCounter& Statistics::counter_of_passed(std::string_view collective, std::string_view reason) {
  return counter_at(collective, reason.data(), [&] {
    return CallRow{"", "host", "", "host", std::string{reason}};
  });
}

RowCounter& Statistics::counter_like(const RowCounter& other, std::string_view collective) {
  return counter_at(collective, &other, [&] { return other.row; });
}

bool Statistics::note(const std::string& text) {
  const std::lock_guard lock{mutex_};
  const bool is_new = std::ranges::find(notes_, text) == notes_.end();
  if (is_new) {
    notes_.push_back(text);
  }
  return is_new;
}

void Statistics::add_wait(int late_rank, double seconds, int waiting_ranks) {
  const std::lock_guard lock{mutex_};
  waiting_seconds_ += seconds;
  seconds_by_late_rank_[late_rank] += seconds / waiting_ranks;
}

double Statistics::seconds_per_tick() const {
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start_time_}.count() /
         static_cast<double>(ticks() - start_ticks_);
}

RunReport Statistics::report() {
  const std::lock_guard lock{mutex_};
  RunReport report{.notes = notes_};
  const double tick_seconds = seconds_per_tick();
  report.job_seconds = static_cast<double>(ticks() - start_ticks_) * tick_seconds;
  report.waiting_seconds = waiting_seconds_;
  for (const auto& [rank, seconds] : seconds_by_late_rank_) {
    if (seconds > 0) {
      report.late_ranks.push_back({rank, "", seconds});
    }
  }
  for (const std::unique_ptr<RowCounter>& counter : counters_) {
    CallRow row = counter->row;
    row.count = counter->count;
    row.seconds = static_cast<double>(counter->spent_ticks) * tick_seconds;
    row.min_bytes = counter->least_bytes;
    row.max_bytes = counter->most_bytes;
    if (row.count != 0) {
      report.add(row);
      report.collective_seconds += row.seconds;
    }
  }
  return report;
}

}  // namespace tutti
