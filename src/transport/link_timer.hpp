#pragma once

#include <cstdint>

#include "transport/transport.hpp"

namespace tutti {

/// One end of a quick look at the speed of the network between two ranks of the job.
class LinkTimer {
 public:
  LinkTimer(Transport& wire, int peer);

  /// Nanoseconds a byte, if those are surely more than `slow_ns_per_byte`; else 0. Noise
  /// can only lengthen a trial, so one that is quick enough ends the trials.
  std::uint32_t measure(double slow_ns_per_byte);
  /// For the peer of the rank that measures.
  void answer();

 private:
  double round_trip_seconds(std::size_t bytes);
  void send(std::size_t bytes);
  void receive(std::size_t bytes);
  void await();

  Transport& wire_;
  std::vector<std::byte> buffer_;
  Transfer transfer_;
};

}  // namespace tutti
