#pragma once

#include <vector>

#include "topology/grid.hpp"

namespace tutti {

/// Sums what crosses each channel of a mesh or torus. A message takes time by its number of axes
/// to add, however far it goes.
class ChannelLoads {
 public:
  explicit ChannelLoads(Grid grid);

  void add(int from_node, int to_node, double cells);
  void add(const ChannelLoads& other, double times);
  void clear();
  [[nodiscard]] double busiest() const;

 private:
  Grid grid_;
  int node_count_;
  /// By axis, way and node: how much more the node's channel carries than the one before it.
  std::vector<double> rises_;
};

}  // namespace tutti
