#include "runtime/team/lateness.hpp"

#include <algorithm>
#include <numeric>

namespace tutti {
namespace {

/// A time and the rank that took it make one number, whose least names both.
constexpr int rank_bits = 22;
constexpr std::int64_t longest_nanoseconds = std::int64_t{1} << 40;
/// Comparing once in so long costs little. A team's last, unfinished batch is never compared.
constexpr std::int64_t batch_nanoseconds = 5'000'000;
constexpr std::int64_t largest_batch = 100;

}  // namespace

bool Lateness::note(std::int64_t call_nanoseconds) {
  nanoseconds_.push_back(std::clamp<std::int64_t>(call_nanoseconds, 0, longest_nanoseconds));
  return nanoseconds_.size() >= calls_in_batch_;
}

void Lateness::propose(Vote& vote, const Reach& reach) const {
  if (nanoseconds_.empty()) {
    return;
  }
  for (const std::int64_t call : nanoseconds_) {
    vote.put(Vote::Of::least, call << rank_bits | reach.own_rank);
  }
  vote.put(Vote::Of::most,
           std::accumulate(nanoseconds_.begin(), nanoseconds_.end(), std::int64_t{0}));
}

void Lateness::conclude(Vote& vote, const Reach& reach, Statistics& statistics) {
  if (nanoseconds_.empty()) {
    return;
  }
  std::map<int, std::int64_t> waited;
  for (const std::int64_t own : nanoseconds_) {
    const std::int64_t least = vote.take(Vote::Of::least);
    waited[static_cast<int>(least & ((1 << rank_bits) - 1))] += own - (least >> rank_bits);
  }
  for (const auto& [rank, nanoseconds] : waited) {
    statistics.add_wait(reach.job_rank(rank), seconds_in(nanoseconds), reach.size() - 1);
  }
  const std::int64_t per_call = 1 + vote.take(Vote::Of::most) / std::ssize(nanoseconds_);
  calls_in_batch_ = static_cast<std::size_t>(
      std::clamp<std::int64_t>(batch_nanoseconds / per_call, 1, largest_batch));
  nanoseconds_.clear();
}

}  // namespace tutti
