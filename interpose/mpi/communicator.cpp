#include "mpi/communicator.hpp"

namespace tutti::mpi {
namespace {

std::optional<Neighbours> neighbours_in(MPI_Comm comm, int rank) {
  int kind = MPI_UNDEFINED;
  PMPI_Topo_test(comm, &kind);
  Neighbours found{.is_cartesian = kind == MPI_CART};
  int count = 0;
  if (kind == MPI_CART) {
    PMPI_Cartdim_get(comm, &count);
    for (int dimension = 0; dimension < count; ++dimension) {
      int behind = MPI_PROC_NULL;
      int ahead = MPI_PROC_NULL;
      PMPI_Cart_shift(comm, dimension, 1, &behind, &ahead);
      found.sources.insert(found.sources.end(), {behind, ahead});
    }
    found.destinations = found.sources;
  } else if (kind == MPI_GRAPH) {
    PMPI_Graph_neighbors_count(comm, rank, &count);
    found.sources.resize(static_cast<std::size_t>(count));
    if (count != 0) {
      PMPI_Graph_neighbors(comm, rank, count, found.sources.data());
    }
    found.destinations = found.sources;
  } else if (kind == MPI_DIST_GRAPH) {
    int out_count = 0;
    int is_weighted = 0;
    PMPI_Dist_graph_neighbors_count(comm, &count, &out_count, &is_weighted);
    // Some MPIs refuse a null array even if it is empty.
    found.sources.resize(static_cast<std::size_t>(count) + 1);
    found.destinations.resize(static_cast<std::size_t>(out_count) + 1);
    std::vector<int> weights(found.sources.size() + found.destinations.size());
    PMPI_Dist_graph_neighbors(comm, count, found.sources.data(), weights.data(), out_count,
                              found.destinations.data(), &weights[found.sources.size()]);
    found.sources.pop_back();
    found.destinations.pop_back();
  } else {
    return std::nullopt;
  }
  return found;
}

}  // namespace

[[gnu::noinline]] void Communicator::find_neighbours() {
  if (const std::optional<Neighbours> neighbours = neighbours_in(comm(), team_.rank())) {
    team_.set_neighbours(*neighbours);
  }
}

}  // namespace tutti::mpi
