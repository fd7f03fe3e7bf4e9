#include "runtime/link_timer.hpp"

#include <algorithm>
#include <deque>
#include <limits>

#include "common/limits.hpp"
#include "runtime/statistics.hpp"

namespace tutti {
namespace {

/// The burst that a traffic shaper lets through at full speed.
constexpr std::size_t first_bytes = 32 << 10;
constexpr std::size_t most_bytes = 1 << 20;
/// A trip tells the speed of the bytes once it takes this long, and this many bare round trips.
constexpr double telling_seconds = 1e-3;
constexpr double telling_round_trips = 3;
/// On a slower link, the copies that eager pieces need cost nothing.
constexpr double slowest_tw_for_rendezvous = 4e-9;
/// Near a tie, eager pieces win: no rank then waits for a peer that is busy sending.
constexpr double clear_gain = 1.5;
constexpr int turns_of_each_way = 4;
constexpr double never = std::numeric_limits<double>::infinity();
constexpr std::uint64_t burst_length = 16;

/// Of no call, and not among those of the diagnosis.
constexpr Header timing_header{.tag = 3};

TimedNetwork within_reason(TimedNetwork timed) {
  timed.ts = std::clamp(timed.ts, 200e-9, 0.1);
  timed.gap = std::clamp(timed.gap, 50e-9, std::min(timed.ts, 100e-6));
  timed.tw = std::clamp(timed.tw, 0.005e-9, 10e-6);
  return timed;
}

}  // namespace

LinkTimer::LinkTimer(Transport& wire, System& system)
    : wire_(wire), system_(system), outgoing_(most_bytes), incoming_(most_bytes) {}

TimedNetwork LinkTimer::measure(std::span<const int> peers) {
  std::vector<std::pair<double, int>> round_trips;
  for (const int peer : peers) {
    const Trip trip = best_trip(peer, {.bytes = 1}, 2);
    round_trips.emplace_back(std::min(trip.bare_seconds, trip.seconds), peer);
  }
  std::ranges::sort(round_trips);
  const auto [first_round_trip, chosen] = round_trips[(round_trips.size() - 1) / 2];
  for (const int peer : peers) {
    if (peer != chosen) {
      tell(peer, {});
    }
  }
  TimedNetwork timed;
  time_bytes(chosen, first_round_trip, timed);
  // Last, when TCP's congestion window has room for the whole burst.
  const Trip burst = best_trip(chosen, {.bytes = burst_length}, 3);
  const double round_trip = std::min(first_round_trip, burst.bare_seconds);
  timed.ts = round_trip / 2;
  timed.gap = (burst.seconds - round_trip) / (burst_length - 1);
  tell(chosen, {});
  return within_reason(timed);
}

void LinkTimer::time_bytes(int peer, double round_trip_seconds, TimedNetwork& timed) {
  const double enough_seconds = std::max(telling_seconds, telling_round_trips * round_trip_seconds);
  Order order{first_bytes, eager_piece_bytes};
  double seconds = 0;
  for (;; order.bytes *= 2) {
    const bool is_last = order.bytes == most_bytes;
    seconds = best_trip(peer, order, 1).seconds;
    // One slow trip may have been interrupted, or have waited for the congestion window.
    if (seconds > enough_seconds || is_last) {
      seconds =
          std::min(seconds, best_trip(peer, order, seconds < enough_seconds / 4 ? 3 : 1).seconds);
    }
    if (seconds > enough_seconds || is_last) {
      break;
    }
  }
  timed.tw = (seconds - round_trip_seconds) / static_cast<double>(order.bytes);
  if (timed.tw > slowest_tw_for_rendezvous) {
    return;
  }
  // Both ways at once, as in most collectives.
  const auto bytes = static_cast<std::uint32_t>(timed.tw < 1e-9 ? most_bytes : most_bytes / 4);
  double in_pieces = never;
  double whole = never;
  // They take turns, as the first trips are slow while the peer's side of the connection warms up.
  for (int turn = 0; turn < turns_of_each_way; ++turn) {
    in_pieces = std::min(in_pieces, best_trip(peer, {bytes, eager_piece_bytes, 1}, 1).seconds);
    whole = std::min(whole, best_trip(peer, {bytes, bytes, 1}, 1).seconds);
  }
  timed.favours_rendezvous = clear_gain * whole < in_pieces;
  timed.tw = std::min(timed.tw, whole / bytes);
}

LinkTimer::Trip LinkTimer::best_trip(int peer, Order order, int tries) {
  Trip best{never, never};
  for (; tries > 0; --tries) {
    const std::int64_t start = system_.now_nanoseconds();
    tell(peer, order);
    await_acknowledgement(peer);
    const std::int64_t middle = system_.now_nanoseconds();
    move(peer, order, outgoing_.data(), order.is_mutual != 0 ? incoming_.data() : nullptr);
    await_acknowledgement(peer);
    best = {std::min(best.bare_seconds, seconds_in(middle - start)),
            std::min(best.seconds, seconds_in(system_.now_nanoseconds() - middle))};
  }
  return best;
}

void LinkTimer::answer(int measurer) {
  const auto acknowledge = [&] { move(measurer, {.bytes = 1}, outgoing_.data(), nullptr); };
  for (;;) {
    Order order;
    move(measurer, {sizeof order, sizeof order}, nullptr, &order);
    if (order.bytes == 0) {
      return;
    }
    acknowledge();
    move(measurer, order, order.is_mutual != 0 ? outgoing_.data() : nullptr, incoming_.data());
    acknowledge();
  }
}

void LinkTimer::tell(int peer, const Order& order) {
  move(peer, {sizeof order, sizeof order}, &order, nullptr);
}

void LinkTimer::await_acknowledgement(int peer) {
  move(peer, {.bytes = 1}, nullptr, incoming_.data());
}

void LinkTimer::move(int peer, Order order, const void* from, void* to) {
  std::deque<Transfer> pieces;
  for (std::size_t offset = 0; offset < order.bytes; offset += order.piece_bytes) {
    const auto piece_of = [&](const void* buffer) -> Transfer& {
      Transfer& piece = pieces.emplace_back();
      piece.peer = peer;
      piece.header = timing_header;
      piece.data = static_cast<std::byte*>(const_cast<void*>(buffer)) + offset;
      piece.bytes = std::min<std::size_t>(order.piece_bytes, order.bytes - offset);
      return piece;
    };
    if (to != nullptr) {
      wire_.receive(piece_of(to));
    }
    if (from != nullptr) {
      wire_.send(piece_of(from));
    }
  }
  while (!std::ranges::all_of(pieces, Transport::test)) {
    if (!wire_.progress()) {
      system_.yield();
    }
  }
}

}  // namespace tutti
