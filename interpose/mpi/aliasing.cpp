#include "mpi/aliasing.hpp"

#include <array>
#include <mutex>

#include "mpi/datatypes.hpp"

namespace tutti::mpi {

int error_for_aliasing(const Arguments& arguments) {
  static std::mutex one_collective_at_a_time;
  const std::lock_guard lock{one_collective_at_a_time};
  MPI_Comm self = quiet_self();
  std::array<int, 2> values{};
  int* both = values.data();
  const int count = arguments.receive.count == 1 ? 1 : 2;
  const int other_count = count;
  const int start = 0;
  switch (arguments.collective) {
    using enum Collective;
    case allreduce:
      return PMPI_Allreduce(both, both, count, MPI_INT, MPI_SUM, self);
    case reduce:
      return PMPI_Reduce(both, both, count, MPI_INT, MPI_SUM, 0, self);
    case scan:
      return PMPI_Scan(both, both, count, MPI_INT, MPI_SUM, self);
    case exscan:
      return PMPI_Exscan(both, both, count, MPI_INT, MPI_SUM, self);
    case reduce_scatter:
      return PMPI_Reduce_scatter(both, both, &count, MPI_INT, MPI_SUM, self);
    case reduce_scatter_block:
      return PMPI_Reduce_scatter_block(both, both, count, MPI_INT, MPI_SUM, self);
    case allgather:
      return PMPI_Allgather(both, count, MPI_INT, both, count, MPI_INT, self);
    case allgatherv:
      return PMPI_Allgatherv(both, count, MPI_INT, both, &count, &start, MPI_INT, self);
    case alltoall:
      return PMPI_Alltoall(both, count, MPI_INT, both, count, MPI_INT, self);
    case alltoallv:
      // MPICH objects only if the counts are one array too.
      return PMPI_Alltoallv(
          both, &count, &start, MPI_INT, both,
          arguments.send.counts == arguments.receive.counts ? &count : &other_count, &start,
          MPI_INT, self);
    case gather:
      return PMPI_Gather(both, count, MPI_INT, both, count, MPI_INT, 0, self);
    case gatherv:
      return PMPI_Gatherv(both, count, MPI_INT, both, &count, &start, MPI_INT, 0, self);
    case scatter:
      return PMPI_Scatter(both, count, MPI_INT, both, count, MPI_INT, 0, self);
    case scatterv:
      return PMPI_Scatterv(both, &count, &start, MPI_INT, both, count, MPI_INT, 0, self);
    default:
      return MPI_SUCCESS;
  }
}

}  // namespace tutti::mpi
