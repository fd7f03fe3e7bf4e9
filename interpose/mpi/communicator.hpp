#pragma once

#include <mpi.h>

#include <atomic>
#include <memory>

#include "mpi/native.hpp"
#include "runtime/team/team.hpp"

namespace tutti::mpi {

/// An intracommunicator of this job's ranks. Calls in flight share it, as they may outlive its
/// handle.
class Communicator : public std::enable_shared_from_this<Communicator> {
 public:
  Communicator(Context& context, MPI_Comm comm, std::shared_ptr<const Reach> reach,
               std::uint64_t id)
      : comm_(comm), team_(context, std::move(reach), id) {}

  [[nodiscard]] Team& team() { return team_; }
  /// MPI_COMM_NULL once the program has freed it.
  [[nodiscard]] MPI_Comm comm() const { return comm_.load(std::memory_order_relaxed); }
  void forget_handle() { comm_ = MPI_COMM_NULL; }

  /// Before a call is bound: gives the team the topology, if the call needs it.
  void describe_for(Collective collective) {
    if (is_neighbourhood(collective) && !team_.has_neighbours()) {
      find_neighbours();
    }
  }

 private:
  void find_neighbours();

  std::atomic<MPI_Comm> comm_;
  Team team_;
};

}  // namespace tutti::mpi
