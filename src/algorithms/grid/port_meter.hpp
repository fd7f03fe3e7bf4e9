#pragma once

#include <vector>

#include "algorithms/cost.hpp"

namespace tutti {

/// Works out a cost from every rank's messages, for an algorithm that ignores hosts on a layout
/// where some messages stay within one. Ranks are taken to receive as much as they send.
class PortMeter {
 public:
  explicit PortMeter(const Layout& layout);

  /// If not, every message crosses the widest link, and has a port to itself.
  static bool is_needed_on(const Layout& layout) {
    return layout.host_count() > 1 && layout.most_ranks_per_host() > 1;
  }

  void send(int from_rank, int to_rank, double cells);
  void end_round(int repeats = 1);
  [[nodiscard]] Cost cost() const;

 private:
  /// A figure for each rank or host.
  struct Sums {
    explicit Sums(int count);
    /// Returns the round's largest.
    double end_round(int repeats);

    std::vector<double> round;
    std::vector<double> all_rounds;
  };
  struct Ports {
    Sums cells;
    Sums messages;
    Traffic traffic;
  };

  const Layout& layout_;
  Ports local_;
  Ports network_;
};

}  // namespace tutti
