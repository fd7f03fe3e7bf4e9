// How every figure is timed. The barriers and statistics go through PMPI.
#pragma once

#include <mpi.h>

#include <chrono>
#include <numeric>
#include <vector>

#include "report/statistics.hpp"

namespace tutti::bench {

inline double now_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <typename Action>
double seconds_of(Action&& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The mean seconds of `call` on the slowest rank; `prepare` runs untimed before each. It is for
/// calls that no rank can leave before all have entered, which therefore cannot overlap.
template <typename Prepare, typename Call>
double time_back_to_back(MPI_Comm comm, int calls, Prepare&& prepare, Call&& call) {
  double spent = 0;
  PMPI_Barrier(comm);
  for (int index = 0; index < calls; ++index) {
    prepare();
    spent += seconds_of(call);
  }
  PMPI_Allreduce(MPI_IN_PLACE, &spent, 1, MPI_DOUBLE, MPI_MAX, comm);
  return spent / calls;
}

/// The median of nine such rounds.
template <typename Prepare, typename Call>
double median_of_rounds(MPI_Comm comm, int calls, Prepare&& prepare, Call&& call) {
  std::vector<double> rounds(9);
  for (double& seconds : rounds) {
    seconds = time_back_to_back(comm, calls, prepare, call);
  }
  return median_of(rounds);
}

/// For calls that a rank can leave early. A root that ran ahead would time the depth of its
/// library's buffers, so each call starts from a barrier, and counts until its own slowest rank is
/// done.
template <typename Prepare, typename Call>
double time_one_by_one(MPI_Comm comm, int calls, Prepare&& prepare, Call&& call) {
  std::vector<double> spent(static_cast<std::size_t>(calls));
  for (double& seconds : spent) {
    prepare();
    PMPI_Barrier(comm);
    seconds = seconds_of(call);
  }
  PMPI_Allreduce(MPI_IN_PLACE, spent.data(), calls, MPI_DOUBLE, MPI_MAX, comm);
  return std::accumulate(spent.begin(), spent.end(), 0.0) / calls;
}

inline bool holds_everywhere(bool holds, MPI_Comm comm) {
  int everywhere = holds ? 1 : 0;
  PMPI_Allreduce(MPI_IN_PLACE, &everywhere, 1, MPI_INT, MPI_MIN, comm);
  return everywhere != 0;
}

}  // namespace tutti::bench
