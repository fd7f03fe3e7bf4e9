#include "runtime/statistics.hpp"

#include <algorithm>
#include <tuple>

#include "common/text.hpp"

namespace tutti {

void RowCounter::count_call(std::uint64_t bytes) {
  constexpr auto relaxed = std::memory_order_relaxed;
  count.add_one(is_threaded);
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
    if (counter.row.treatment() == row.treatment()) {
      return counter;
    }
  }
  counters_.emplace_back().row = row;
  counters_.back().is_threaded = is_threaded_;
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

RunReport Statistics::report(double seconds_per_tick) {
  const std::lock_guard lock{mutex_};
  RunReport report{.notes = notes_};
  report.spared_bytes = spared_bytes;
  for (const RowCounter& counter : counters_) {
    CallRow row = counter.row;
    row.count = counter.count.value();
    row.seconds = static_cast<double>(counter.ticks.value()) * seconds_per_tick;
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
