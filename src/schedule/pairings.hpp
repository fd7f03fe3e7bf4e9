// Which of a rank's blocks meet which of its neighbours', in the calls that have edges.
#pragma once

#include <cstdint>
#include <vector>

namespace tutti {

/// The rank at the other end of each block. One that is no member stands for MPI_PROC_NULL.
struct Neighbours {
  std::vector<int> sources;
  std::vector<int> destinations;
  /// What a rank sends in one direction of a grid arrives from the opposite one.
  bool is_cartesian = false;
};

/// The blocks that make an edge.
struct Pairing {
  static constexpr int no_block = -1;

  int rank = 0;
  std::uint32_t key = 0;  ///< Both ends give an edge the same one.
  int out_block = no_block;
  int in_block = no_block;
};

/// In the order in which an exchange takes them.
std::vector<Pairing> pair_up(const Neighbours& neighbours, int own_rank, int rank_count);

}  // namespace tutti
