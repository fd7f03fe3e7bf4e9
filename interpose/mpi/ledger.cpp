#include "mpi/ledger.hpp"

#include <algorithm>
#include <tuple>

namespace tutti::mpi {
namespace {

auto description(const CallRow& row) {
  return std::tie(row.collective, row.algorithm, row.parameters, row.transport, row.reason);
}

}  // namespace

void Tally::add(std::uint64_t bytes, std::uint64_t call_ticks) {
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

Tally& Ledger::tally_of(const CallRow& row) {
  const std::lock_guard lock{mutex_};
  for (const std::unique_ptr<Tally>& tally : tallies_) {
    if (description(tally->row) == description(row)) {
      return *tally;
    }
  }
  tallies_.push_back(std::make_unique<Tally>());
  tallies_.back()->row = row;
  return *tallies_.back();
}

bool Ledger::note(const std::string& text) {
  const std::lock_guard lock{mutex_};
  const bool is_new = std::ranges::find(notes_, text) == notes_.end();
  if (is_new) {
    notes_.push_back(text);
  }
  return is_new;
}

RunReport Ledger::report() {
  const std::lock_guard lock{mutex_};
  const double seconds_per_tick =
      std::chrono::duration<double>{std::chrono::steady_clock::now() - start_time_}.count() /
      static_cast<double>(ticks() - start_ticks_);
  RunReport report{.notes = notes_};
  for (const std::unique_ptr<Tally>& tally : tallies_) {
    CallRow row = tally->row;
    row.count = tally->count;
    row.seconds = static_cast<double>(tally->spent_ticks) * seconds_per_tick;
    row.min_bytes = tally->least_bytes;
    row.max_bytes = tally->most_bytes;
    if (row.count != 0) {
      report.add(row);
    }
  }
  return report;
}

}  // namespace tutti::mpi
