#include "algorithms/grid/channel_loads.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace tutti {

ChannelLoads::ChannelLoads(Grid grid)
    : grid_(std::move(grid)),
      node_count_(node_count(grid_)),
      rises_(2 * grid_.extents.size() * static_cast<std::size_t>(node_count_)) {}

void ChannelLoads::add(int from_node, int to_node, double cells) {
  double* axis_rises = rises_.data();
  int stride = node_count_;
  for (const int extent : grid_.extents) {
    stride /= extent;
    const int from = from_node / stride % extent;
    const int to = to_node / stride % extent;
    const int hops = hops_along(grid_.kind, extent, from, to);
    // Either way, channel i joins nodes i and i + 1 of a line.
    double* line = axis_rises + (hops < 0 ? node_count_ : 0) + (from_node - from * stride);
    const int first = hops < 0 ? to : from;
    const int end = hops < 0 ? from : to;
    line[first * stride] += cells;
    line[end * stride] -= cells;
    line[0] += end < first ? cells : 0;
    from_node += (to - from) * stride;
    axis_rises += 2 * node_count_;
  }
}

void ChannelLoads::add(const ChannelLoads& other, double times) {
  for (std::size_t index = 0; index < rises_.size(); ++index) {
    rises_[index] += times * other.rises_[index];
  }
}

void ChannelLoads::clear() { std::ranges::fill(rises_, 0); }

double ChannelLoads::busiest() const {
  double most = 0;
  const double* axis_rises = rises_.data();
  int stride = node_count_;
  for (const int extent : grid_.extents) {
    stride /= extent;
    for (int line = 0; line < 2 * node_count_ / extent; ++line) {
      const double* rises = axis_rises + line / stride * stride * extent + line % stride;
      double load = 0;
      for (int channel = 0; channel < extent; ++channel) {
        load += rises[channel * stride];
        most = std::max(most, load);
      }
    }
    axis_rises += 2 * node_count_;
  }
  return most;
}

}  // namespace tutti
