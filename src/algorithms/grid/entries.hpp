#pragma once

#include "algorithms/catalogue.hpp"

namespace tutti {

Algorithm postal_allreduce_entry();
Algorithm postal_allgather_entry();
Algorithm postal_barrier_entry();
Algorithm dimensions_allreduce_entry();
Algorithm dimensions_allgather_entry();
Algorithm swing_allreduce_entry();
Algorithm mesh_hybrid_alltoall_entry();
Algorithm torus_alltoall_entry();

}  // namespace tutti
