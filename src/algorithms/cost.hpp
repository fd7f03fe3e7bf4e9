// The model: what a schedule moves, in cells, and the time that this takes on a given machine.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "algorithms/parameters.hpp"
#include "algorithms/problem.hpp"
#include "common/limits.hpp"
#include "common/timed_network.hpp"

namespace tutti {

/// One segment's messages over one kind of link. A port is a rank within a host, and a host on the
/// network; on a mesh or torus each channel is a port too. A publication leaves its rank once.
struct Traffic {
  double rounds = 0;    ///< Rounds in which a message is sent.
  double volume = 0;    ///< Cells through the round's busiest port, one way, summed over rounds.
  double messages = 0;  ///< The most that one rank sends, or receives, in all.
  double busiest = 0;   ///< The most cells through one port, one way, in all.
  /// What a rank sends on average, a publication counting for each reader. Unless they are given,
  /// every rank does as much as the busiest.
  double mean_messages = messages;
  double mean_cells = busiest;
};

/// What one segment costs. The work is in cells, on the rank that does the most of it.
struct Cost {
  int chunks = 1;
  std::array<Traffic, link_count> links{};
  double reduced = 0;
  double copied = 0;   ///< Local copies and repacking.
  double encoded = 0;  ///< Cells' worth of passes by a protocol that encodes its data.
  /// The most cells that one rank sends within its host, where the traffic would overstate it.
  double posted = 0;
  double readers = 0;  ///< The most of one publication, where that sets the pace.
  /// Whether an inexact op is reduced in the layout's order, which patterns/grouping.hpp defines.
  bool keeps_layout_order = false;
  /// Whether each block moves at its own pace, so that a segment need not hold a piece of each.
  bool is_exchange = false;

  Traffic& over(Link link) { return links[static_cast<std::size_t>(link)]; }
  [[nodiscard]] const Traffic& over(Link link) const {
    return links[static_cast<std::size_t>(link)];
  }
  /// Adds a phase that follows this one.
  Cost& operator+=(const Cost& later);
  /// The same messages, with `factor` cells in the place of each.
  [[nodiscard]] Cost widened(double factor) const;
};

/// A message of m bytes takes ts + m tw, by the last line that starts at or below m.
struct LinkModel {
  struct Line {
    std::uint64_t from_bytes = 0;
    double ts = 0;  ///< Seconds.
    double tw = 0;  ///< Seconds a byte.
  };
  std::vector<Line> lines;
  /// Seconds that each further message costs a rank when messages overlap.
  double gap = 0;

  [[nodiscard]] const Line& line_for(double message_bytes) const;
};

struct Machine {
  std::array<LinkModel, link_count> links;
  double reduce_seconds_per_byte = 0;
  double copy_seconds_per_byte = 0;
  double encode_seconds_per_byte = 0;
  int ranks_per_processor = 1;
  std::size_t eager_bytes = fabric_eager_bytes;  ///< Of the wire between hosts.
  bool favours_rendezvous = true;

  [[nodiscard]] const LinkModel& over(Link link) const {
    return links[static_cast<std::size_t>(link)];
  }
};

/// The time of the whole call: one segment's, plus the busiest resource's for each further one.
/// `parameters` must be complete.
double predict_seconds(const Cost& cost, const Problem& problem, const Parameters& parameters,
                       const Machine& machine);

Machine with_network(Machine machine, const TimedNetwork& timed);

/// Whether the algorithm and its parameters can change no bit of a result.
bool is_any_algorithm_alike(const Problem& problem);
/// Whether the segment size can change none.
bool is_any_segment_alike(const Cost& cost, const Problem& problem);

/// The most cells of a segment that one rank puts into shared memory.
double posted_cells(const Cost& cost);

/// Whether one round within a host takes every message straight from one buffer to another.
bool can_lend_all(const Cost& cost, const Problem& problem);

/// Adds the segment size and window that suit the machine, where `parameters` has none.
Parameters completed(Parameters parameters, const Cost& cost, const Problem& problem,
                     const Machine& machine);

}  // namespace tutti
