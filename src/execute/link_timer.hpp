#pragma once

#include <cstdint>

#include "execute/channel.hpp"

namespace tutti {

/// One end of a quick look at the speed of the network between two ranks of a communicator. It
/// uses the tags of the communicator's collectives, so it must end before the first of those.
class LinkTimer {
 public:
  static constexpr std::uint32_t not_slow = 1;

  LinkTimer(const Channel& channel, int own_rank, int peer, int peer_in_job);

  /// Nanoseconds a byte, if those are surely more than `slow_ns_per_byte`; else `not_slow`. Noise
  /// can only lengthen a trial, so one that is quick enough ends the trials.
  std::uint32_t measure(double slow_ns_per_byte);
  /// For the peer of the rank that measures.
  void answer();

 private:
  double round_trip_seconds(std::size_t bytes);
  void send(std::size_t bytes);
  void receive(std::size_t bytes);
  void prepare(std::uint32_t tag, std::size_t bytes);
  void await();

  const Channel& channel_;
  std::uint32_t own_tag_;
  std::uint32_t peer_tag_;
  std::vector<std::byte> buffer_;
  Transfer transfer_;
};

}  // namespace tutti
