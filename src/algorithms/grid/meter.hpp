#pragma once

#include <map>
#include <optional>
#include <utility>

#include "algorithms/grid/channel_loads.hpp"
#include "algorithms/grid/lattice.hpp"
#include "algorithms/grid/port_meter.hpp"

namespace tutti {

/// Works out the cost of rounds on a lattice from one lane's messages on one line of each kind, as
/// the other lanes and lines do the same.
class Meter {
 public:
  struct Round {
    double cells = 0;  ///< The most that one rank sends.
    double messages = 1;
    int repeats = 1;
    /// The busiest rank only sends, as much as it received in a round in which it sent nothing.
    bool is_return = false;
  };

  explicit Meter(const Lattice& lattice);

  /// A message of this round between two coordinates of an axis.
  void route(int axis, int from, int to, double cells, int kind_of_line = 0);
  /// Every node sends to the one `distance` further round the axis.
  void route_shift(int axis, int distance, double cells);
  /// On a logical lattice, every node sends to the one whose number is `distance` higher.
  void route_logical_shift(int distance, double cells);
  void end_round(const Round& round);

  [[nodiscard]] Cost cost() const;

 private:
  struct LineLoads {
    ChannelLoads round;
    ChannelLoads all_rounds;
  };

  void route_on_every_line(int axis, int from, int to, double cells);

  const Lattice& lattice_;
  std::map<std::pair<int, int>, LineLoads> lines_;
  Traffic lane_;
  std::optional<PortMeter> ports_;  ///< For a logical lattice whose nodes share hosts.
};

/// One round in which a rank exchanges `cells` with each other rank on its node.
Cost within_nodes(const Lattice& lattice, double cells);

}  // namespace tutti
