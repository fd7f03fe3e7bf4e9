#pragma once

#include <cstdint>
#include <memory>

#include "common/timed_network.hpp"
#include "runtime/system.hpp"
#include "transport/transport.hpp"

namespace tutti {

/// One end of a quick look at the network between a few ranks of the job. Noise can only lengthen a
/// trip, so each figure comes from the shortest of several.
class LinkTimer {
 public:
  LinkTimer(Transport& wire, System& system);

  /// It times short messages to all the peers, and the rest with the one at the median distance.
  /// Whatever the clock says, the figures are those of some possible network.
  TimedNetwork measure(std::span<const int> peers);
  /// For each peer of the rank that measures.
  void answer(int measurer);

 private:
  /// The messages of one trip, which the peer then acknowledges. With no bytes, the last order.
  struct Order {
    std::uint64_t bytes = 0;
    std::uint32_t piece_bytes = 1;
    std::uint32_t is_mutual = 0;  ///< The peer sends as much at the same time.
  };
  struct Trip {
    double bare_seconds;  ///< Of the order and its acknowledgement.
    double seconds;
  };

  Trip best_trip(int peer, Order order, int tries);
  void time_bytes(int peer, double round_trip_seconds, TimedNetwork& timed);
  /// Either buffer may be null.
  void move(int peer, Order order, const void* from, void* to);
  void tell(int peer, const Order& order);
  void await_acknowledgement(int peer);

  Transport& wire_;
  System& system_;
  std::vector<std::byte> outgoing_;
  std::vector<std::byte> incoming_;
};

}  // namespace tutti
