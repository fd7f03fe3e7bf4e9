// The MPI job that is being calibrated. Everything here is collective over MPI_COMM_WORLD.
#pragma once

#include <mpi.h>

#include <string>
#include <type_traits>

#include "calibrate/results.hpp"

namespace tutti::calibrate {

/// What the library found at its start, found again in the same way.
struct Job {
  /// Throws an InputError if Tutti is not running.
  explicit Job(const Settings& settings);

  Layout layout;
  WireKind wire = WireKind::none;
  bool is_wire_forced = false;
  bool has_shared_memory = true;
  int ranks_per_processor = 1;
  bool can_read_peers = false;
  mutable CostBook costs;

  [[nodiscard]] Setting setting(const Table& table) const;
};

/// Rank 0's value, for all. Clocks and fits differ between ranks; what follows from them must not.
template <typename Plain>
Plain from_first_rank(Plain value, MPI_Comm comm = MPI_COMM_WORLD) {
  static_assert(std::is_trivially_copyable_v<Plain>);
  PMPI_Bcast(&value, sizeof value, MPI_BYTE, 0, comm);
  return value;
}

std::string from_first_rank(std::string text);

/// A barrier that leaves the processors to the ranks that are still measuring.
void sleep_until_all_arrive();

/// A part of the job, or none of it for a negative `colour`.
class Subgroup {
 public:
  explicit Subgroup(int colour);
  Subgroup(const Subgroup&) = delete;
  Subgroup& operator=(const Subgroup&) = delete;
  ~Subgroup();

  [[nodiscard]] MPI_Comm comm() const { return comm_; }
  [[nodiscard]] bool is_member() const { return comm_ != MPI_COMM_NULL; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

/// Forces `pick` for one collective on `comm`, in place of whatever was forced.
bool force(MPI_Comm comm, Collective collective, const Pick& pick);

}  // namespace tutti::calibrate
