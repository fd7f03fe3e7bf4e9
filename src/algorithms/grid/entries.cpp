#include "algorithms/catalogue.hpp"
#include "algorithms/grid/postal.hpp"

namespace tutti {

std::vector<Algorithm> grid_algorithms() {
  return {postal_allreduce_entry(), postal_allgather_entry(), postal_barrier_entry()};
}

}  // namespace tutti
