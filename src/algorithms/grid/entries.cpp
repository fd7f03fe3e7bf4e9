#include "algorithms/grid/entries.hpp"

namespace tutti {

std::vector<Algorithm> grid_algorithms() {
  return {postal_allreduce_entry(),     postal_allgather_entry(),     postal_barrier_entry(),
          dimensions_allreduce_entry(), dimensions_allgather_entry(), swing_allreduce_entry(),
          mesh_hybrid_alltoall_entry(), torus_alltoall_entry()};
}

}  // namespace tutti
