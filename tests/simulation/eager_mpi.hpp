// Whom a rank waits for under an MPI that sends short messages eagerly.
#pragma once

#include "exercise.hpp"

namespace tutti::test {

/// Members of a team, one bit each.
using RankSet = std::uint32_t;

constexpr RankSet only(int rank) { return RankSet{1} << rank; }
constexpr RankSet first_ranks(int count) { return only(count) - 1; }

/// Who must have begun the call before it ends on `rank`, in the stand-in for the native MPI.
RankSet awaited_natively(const Exercise& exercise, int rank, int rank_count);

/// Who must return from a short call, whatever Tutti's algorithm, while `late_rank` has not begun
/// it.
RankSet free_to_leave(const Exercise& exercise, int late_rank, int rank_count);

}  // namespace tutti::test
