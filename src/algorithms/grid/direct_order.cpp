#include "algorithms/grid/direct_order.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "common/numbers.hpp"

namespace tutti {
namespace {

/// A node's share in a permutation of a line. The permutation has side / 4 parts of four nodes,
/// and no part uses a channel twice.
struct LineMove {
  int part;
  int to;
  int from;
};

/// Within a part, the four nodes send round in this order.
LineMove move_in_cycle(int part, const std::array<int, 4>& cycle, int node) {
  const auto at = static_cast<std::size_t>(std::ranges::find(cycle, node) - cycle.begin());
  return {part, cycle[(at + 1) % 4], cycle[(at + 3) % 4]};
}

/// The `side` permutations that together hold every ordered pair once.
std::vector<LineMove> line_moves(int side, int node) {
  const int half = side / 2;
  const auto mirror = [&](int other) { return side - 1 - other; };
  const int folded = std::min(node, mirror(node));
  std::vector<LineMove> moves;
  // The rounds of a tournament pair off the line's first half.
  for (int round = 0; round < half - 1; ++round) {
    for (int part = 0; part < half / 2; ++part) {
      const int u = wrapped(round + part, half - 1);
      const int v = part == 0 ? half - 1 : wrapped(round - part, half - 1);
      if (folded == u || folded == v) {
        moves.push_back(move_in_cycle(part, {u, v, mirror(u), mirror(v)}, node));
        moves.push_back(move_in_cycle(part, {v, u, mirror(v), mirror(u)}, node));
      }
    }
  }
  for (const int parity : {0, 1}) {
    const int partner = folded % 2 == parity ? mirror(node) : node;
    moves.push_back({folded / 2, partner, partner});
  }
  return moves;
}

}  // namespace

std::vector<DirectMove> direct_moves(int side, int row, int column) {
  const std::vector<LineMove> column_moves = line_moves(side, column);
  const int parts = side / 4;
  std::vector<DirectMove> moves;
  for (const LineMove& down : line_moves(side, row)) {
    for (const LineMove& across : column_moves) {
      moves.push_back({.step = static_cast<long>(moves.size()) * parts +
                               wrapped(across.part - down.part, parts),
                       .to = down.to * side + across.to,
                       .from = down.from * side + across.from});
    }
  }
  return moves;
}

}  // namespace tutti
