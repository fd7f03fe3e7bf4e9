#pragma once

#include <vector>

namespace tutti {

/// One rank's exchange in a step of a direct exchange on a square mesh, whose nodes are numbered
/// row by row.
struct DirectMove {
  long step;
  int to;
  int from;
};

/// Orders a direct exchange so that no two messages of a step share a channel, after Scott. The
/// side must be a multiple of 4. Returns the node's side**2 moves in the order of their steps; in
/// one of them it sends to itself.
std::vector<DirectMove> direct_moves(int side, int row, int column);

/// The fewest that the mesh's middle cut allows.
constexpr long direct_step_count(long side) { return side * side * side / 4; }

}  // namespace tutti
