#include "transport/link_timer.hpp"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>

namespace tutti {
namespace {

/// Several times the burst that a traffic shaper lets through at full speed.
constexpr std::size_t long_bytes = 256 << 10;
/// The first trial also opens the connection and its congestion window.
constexpr int fewest_trials = 2;
constexpr int short_trips = 4;
constexpr double patience_seconds = 0.03;
/// A long trip that is not this many short ones says little about the bytes.
constexpr double least_contrast = 4;

/// The byte of a short message.
constexpr std::byte done{0};
constexpr std::byte short_one_follows{1};
constexpr std::byte long_one_follows{2};

/// Of no call, and not among those of the diagnosis.
constexpr Header timing_header{.tag = 3};

}  // namespace

LinkTimer::LinkTimer(Transport& wire, int peer)
    : wire_(wire), buffer_(long_bytes), transfer_{peer, timing_header, buffer_.data()} {}

std::uint32_t LinkTimer::measure(double slow_ns_per_byte) {
  constexpr double to_ns_per_byte = 1e9 / long_bytes;
  double short_trip = std::numeric_limits<double>::infinity();
  double long_trip = short_trip;
  double spent = 0;
  for (int trial = 0; long_trip * to_ns_per_byte > slow_ns_per_byte &&
                      (trial < fewest_trials || spent < patience_seconds);
       ++trial) {
    for (int trip = 1; trip <= short_trips; ++trip) {
      buffer_.front() = trip < short_trips ? short_one_follows : long_one_follows;
      short_trip = std::min(short_trip, round_trip_seconds(1));
    }
    const double seconds = round_trip_seconds(long_bytes);
    long_trip = std::min(long_trip, seconds);
    spent += seconds;
  }
  buffer_.front() = done;
  send(1);
  if (long_trip < least_contrast * short_trip || long_trip * to_ns_per_byte <= slow_ns_per_byte) {
    return 0;
  }
  return static_cast<std::uint32_t>(std::ceil(long_trip * to_ns_per_byte));
}

void LinkTimer::answer() {
  for (receive(1); buffer_.front() != done; receive(1)) {
    send(0);
    if (buffer_.front() == long_one_follows) {
      receive(long_bytes);
      send(0);
    }
  }
}

double LinkTimer::round_trip_seconds(std::size_t bytes) {
  const auto start = std::chrono::steady_clock::now();
  send(bytes);
  receive(0);
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

void LinkTimer::send(std::size_t bytes) {
  transfer_.bytes = bytes;
  wire_.send(transfer_);
  await();
}

void LinkTimer::receive(std::size_t bytes) {
  transfer_.bytes = bytes;
  wire_.receive(transfer_);
  await();
}

void LinkTimer::await() {
  for (wire_.progress(); !Transport::test(transfer_); wire_.progress()) {
    sched_yield();
  }
}

}  // namespace tutti
