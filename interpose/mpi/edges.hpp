// Alltoallw and the neighbourhood collectives, as lists of edges for an exchange.
#pragma once

#include <optional>
#include <vector>

#include "mpi/serve.hpp"
#include "runtime/team.hpp"

namespace tutti::mpi {

/// Which of the program's blocks make each edge, in the order in which an exchange takes them.
class Pairings {
 public:
  static constexpr int no_block = -1;

  struct Pairing {
    int rank = 0;
    std::uint32_t key = 0;
    int out_block = no_block;
    int in_block = no_block;
  };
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
