// Alltoallw and the neighbourhood collectives, as lists of edges for an exchange.
#pragma once

#include <optional>
#include <vector>

#include "mpi/serve.hpp"
#include "runtime/team.hpp"
#include "schedule/pairings.hpp"

namespace tutti::mpi {

/// A communicator's, made when they are first needed.
class Pairings {
 public:
  using List = std::vector<Pairing>;

  /// Null for a neighbourhood collective on a communicator that has no topology.
  const List* of(Collective collective, MPI_Comm comm, const Team& team);

 private:
  std::optional<List> all_pairs_;
  std::optional<List> neighbours_;
};

/// A call with edges. It needs none of the program's arrays and types once it is prepared.
class EdgeCall {
 public:
  /// Also plans it. False if an argument is invalid, or one that only the native MPI understands.
  bool prepare(const EdgeArguments& arguments, const Pairings::List& pairings, const Team& team);

  PlannedCall planned;

 private:
  std::vector<Edge> edges_;
  std::vector<TypeMap> maps_;
  std::shared_ptr<Planner> planner_;  ///< That made the decision.
};

}  // namespace tutti::mpi
