#include "runtime/lateness.hpp"

#include <algorithm>

#include "runtime/floating_point.hpp"
#include "runtime/team.hpp"

namespace tutti {
namespace {

/// A time and the rank that took it make one number, whose least names both.
constexpr int rank_bits = 22;
constexpr double longest_nanoseconds = 0x1p40;
/// Comparing once in so long costs little. A team's last, unfinished batch is never compared.
constexpr double batch_nanoseconds = 5e6;
constexpr double largest_batch = 100;

}  // namespace

void Lateness::note(Team& team, std::uint64_t call_ticks) {
  ticks_.push_back(call_ticks);
  if (ticks_.size() < calls_in_batch_) {
    return;
  }
  const DefaultFloatingPoint environment;
  Statistics& statistics = team.context().statistics();
  const double tick_nanoseconds = statistics.seconds_per_tick() * 1e9;
  std::vector<std::int64_t> own;
  std::int64_t total = 0;
  for (const std::uint64_t call : ticks_) {
    const auto nanoseconds = static_cast<std::int64_t>(
        std::min(longest_nanoseconds, static_cast<double>(call) * tick_nanoseconds));
    own.push_back(nanoseconds << rank_bits | team.rank());
    total += nanoseconds;
  }
  std::vector<std::int64_t> least = own;
  least.push_back(-total);
  team.agree(least, Op::min);
  std::map<int, double> waited;
  for (std::size_t call = 0; call < own.size(); ++call) {
    const int last = team.reach().job_rank(static_cast<int>(least[call] & ((1 << rank_bits) - 1)));
    waited[last] += static_cast<double>((own[call] - least[call]) >> rank_bits) * 1e-9;
  }
  for (const auto& [rank, seconds] : waited) {
    statistics.add_wait(rank, seconds, team.size() - 1);
  }
  const double call_nanoseconds =
      1 - static_cast<double>(least.back()) / static_cast<double>(ticks_.size());
  calls_in_batch_ = static_cast<std::size_t>(
      std::clamp(batch_nanoseconds / call_nanoseconds, 1.0, largest_batch));
  ticks_.clear();
}

}  // namespace tutti
