#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "algorithms/cost.hpp"
#include "algorithms/patterns/grouping.hpp"

namespace tutti {

/// How far apart, in the order of their ranks, the hosts that exchange messages are. It tells what
/// a mesh or torus charges an algorithm that knows nothing of it.
enum class Spread : std::uint8_t {
  neighbours,  ///< The next host: rings and chains.
  all_pairs,   ///< Every other host.
  even,        ///< Distances grow by the radix from round to round, and messages stay as long.
  growing,     ///< Messages grow with the distance.
  shrinking,   ///< Messages shrink as the distance grows.
};

/// Turns an algorithm's rounds into a `Cost`, without building its schedules. The ranks of a host
/// share its port, and messages share the channels of a mesh or torus that they are routed over.
///
/// The result is exact where all links are of one kind. Elsewhere it is an estimate from a few
/// hosts, which never understates what a rank sends within its host.
class Meter {
 public:
  /// The rank that a rank talks to; `nobody` if it does not.
  using PeerOf = std::function<int(int rank)>;
  static constexpr int nobody = -1;

  /// With a `spread`, the meter estimates the routes itself.
  explicit Meter(const Layout& layout, std::optional<Spread> spread = {}, int radix = 2)
      : layout_(layout), spread_(spread), radix_(radix) {}

  [[nodiscard]] int size() const { return layout_.rank_count(); }

  /// Adds a message to the current round for each rank, or for that `share` of them. No two peers
  /// are closer than `nearest`.
  void message(const PeerOf& peer_of, int nearest, double cells, double share = 1);
  /// Likewise, to the rank `distance` places on, round the ring.
  void shift(int distance, double cells);
  /// Likewise, from `senders` ranks of each host to other hosts.
  void leave_hosts(int senders, double cells);
  /// Loads the channels between two nodes of a network in this round. Networks that are given
  /// different numbers share no channel.
  void route(const Grid& network, int number, int from_node, int to_node, double cells);
  /// Closes the current round, which happens `times` times. In a return, the busiest rank only
  /// sends as much as it has received in a round in which it sent nothing.
  void end_round(int times = 1, bool is_return = false);

  /// Rounds in which each member of `everyone_by_host` sends a cell to the next.
  void ring(int rounds);
  /// One cell passes along all ranks, host by host or in rank order.
  void chain(bool is_by_host);
  /// Every rank sends one cell to every other, to `ports` of them in a round.
  void all_pairs(int ports);
  /// One rank exchanges a cell with every other, with `ports` of them in a round.
  void star(int ports);
  /// A round in which each pair's second rank hands its cells to the first, or gets some back.
  void hand_over(Pairs pairs, double cells, bool is_return);

  /// The sum so far, with the work that is not in messages.
  [[nodiscard]] Cost cost(int chunks = 1, double reduced = 0, double copied = 0) const;

 private:
  /// By axis, way and node: how much more the node's channel carries than the one before it. So a
  /// message takes time by its number of axes to add, however far it goes.
  struct Channels {
    Grid grid;
    std::vector<double> round;
    std::vector<double> all_rounds;

    [[nodiscard]] double busiest(const std::vector<double>& rises) const;
  };

  [[nodiscard]] bool has_network() const { return layout_.host_count() > 1; }
  [[nodiscard]] int sharing() const { return layout_.most_ranks_per_host(); }
  /// The most ranks of one host whose peers are on others.
  [[nodiscard]] int crossing(const PeerOf& peer_of) const;
  void add(const Traffic& local, const Traffic& network);

  const Layout& layout_;
  std::optional<Spread> spread_;
  int radix_;
  Traffic local_round_;
  Traffic network_round_;
  std::map<int, Channels> channels_;
  Cost cost_;
};

/// Whether some messages stay within a host and others leave it.
inline bool has_both_links(const Layout& layout) {
  return layout.host_count() > 1 && layout.most_ranks_per_host() > 1;
}

/// Takes a cost that holds on a switch, and scales its network volume by an estimate of how many
/// messages share a channel of the layout's grid. With no grid, it changes nothing.
Cost on_shared_links(Cost cost, const Layout& layout, Spread spread, int radix = 2);

/// Messages that are later answered in reverse, which loads the other direction of each port.
Cost there_and_back(Cost one_way);

}  // namespace tutti
