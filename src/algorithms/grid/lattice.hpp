#pragma once

#include <optional>
#include <vector>

#include "algorithms/catalogue.hpp"
#include "algorithms/patterns/meter.hpp"

namespace tutti {

/// A communicator's ranks as a grid of nodes, numbered with the last axis running fastest.
///
/// On a mesh or torus the nodes are hosts. The n-th ranks of all hosts make up a lane, and lanes
/// cross the network side by side. With no such network, the lattice is logical: each rank is a
/// node of the squarest grid that they fill, and there is one lane.
class Lattice {
 public:
  /// Where an axis lies in the network.
  struct Line {
    Grid network;             ///< Of one dimension.
    std::vector<int> places;  ///< In `network`, by coordinate.
  };

  /// None unless every combination of the hosts' coordinates is a host. Axes of length 1 drop out.
  static std::optional<Lattice> of(const Layout& layout);

  [[nodiscard]] const Layout& layout() const { return *layout_; }
  [[nodiscard]] bool is_physical() const { return !hosts_.empty(); }
  [[nodiscard]] int axis_count() const { return static_cast<int>(lines_.size()); }
  [[nodiscard]] const Line& line(int axis) const { return lines_[static_cast<std::size_t>(axis)]; }
  [[nodiscard]] int extent(int axis) const { return static_cast<int>(line(axis).places.size()); }
  /// Whether the axis goes all the way round a torus.
  [[nodiscard]] bool wraps(int axis) const;
  /// How far apart the numbers of neighbours along the axis are.
  [[nodiscard]] int stride(int axis) const;
  [[nodiscard]] int node_count() const { return stride(-1); }
  [[nodiscard]] int coordinate(int node, int axis) const {
    return node / stride(axis) % extent(axis);
  }

  /// A host's further ranks, if it has more than another, are in no lane.
  [[nodiscard]] int lanes() const { return is_physical() ? layout_->fewest_ranks_per_host() : 1; }
  [[nodiscard]] int rank_at(int node, int lane) const;
  /// A rank's position is node * lanes + lane. Only where every rank is in a lane.
  [[nodiscard]] int rank_at(int position) const {
    return rank_at(position / lanes(), position % lanes());
  }
  [[nodiscard]] bool is_in_rank_order() const;
  [[nodiscard]] int node_of(int rank) const;

  // A round is measured on one line of each kind, as the other lines do the same. `partner_of`
  // maps a coordinate of the axis to the one that it sends to.
  /// Loads the ports of the ranks in the lanes.
  void send(Meter& meter, int axis, const Meter::PeerOf& partner_of, double cells) const;
  /// Loads the network's channels.
  void route(Meter& meter, int axis, const Meter::PeerOf& partner_of, double cells,
             int kind_of_line = 0) const;
  /// Both, to the node `distance` further round the axis.
  void shift(Meter& meter, int axis, int distance, double cells) const;
  /// One round in which a rank exchanges `cells` with each other rank on its node.
  [[nodiscard]] Cost within_nodes(double cells) const;

 private:
  explicit Lattice(const Layout& layout) : layout_(&layout) {}
  static Lattice logical(const Layout& layout);

  const Layout* layout_;
  std::vector<Line> lines_;
  std::vector<int> hosts_;  ///< By node; empty if the lattice is logical.
};

/// One rank's view of a lattice.
class Seat {
 public:
  /// The problem must have a lattice.
  Seat(const Problem& problem, int rank);

  [[nodiscard]] const Lattice& lattice() const { return lattice_; }
  [[nodiscard]] int node() const { return node_; }
  [[nodiscard]] int lane() const { return node_subgroup_.me(); }
  [[nodiscard]] int coordinate(int axis) const { return lattice_.coordinate(node_, axis); }

  /// The rank in this lane whose node differs from ours only along one axis.
  [[nodiscard]] int rank_along(int axis, int coordinate) const;
  [[nodiscard]] Subgroup line_subgroup(int axis) const;
  [[nodiscard]] Subgroup lane_subgroup() const;
  [[nodiscard]] const Subgroup& node_subgroup() const { return node_subgroup_; }

 private:
  Lattice lattice_;
  int node_;
  Subgroup node_subgroup_;
};

Subgroup host_subgroup(const Layout& layout, int rank);

/// The lattice of a problem that has one.
Lattice lattice_of(const Problem& problem);

/// Refuses hosts that form no lattice.
Refusal needs_lattice(const Problem& problem);
/// Also refuses ranks that are in no lane.
Refusal needs_full_lanes(const Problem& problem);

}  // namespace tutti
