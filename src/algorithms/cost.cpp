#include "algorithms/cost.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "common/limits.hpp"

namespace tutti {
namespace {

constexpr std::array<Link, link_count> all_links = {Link::cache, Link::host, Link::network};

/// What the model assumes of a call whose ranks share no size.
constexpr std::uint64_t typical_block_bytes = 16 << 10;

/// Fits a core's own cache beside the cells that it is made from.
constexpr double local_cell_bytes = 32 << 10;
/// A message that holds a link for longer builds queues, in which other flows' acknowledgements
/// wait. Beside this much time, a message's start-up is about one part in a hundred.
constexpr double longest_message_seconds = 1e-3;
constexpr double smallest_network_message_bytes = 16 << 10;
constexpr double largest_network_message_bytes = 1 << 20;
/// Two such messages in flight keep a link busy.
constexpr double ample_message_bytes = 256 << 10;
/// What Ethernet, IP, TCP and the transport add to a message.
constexpr double header_bytes = 128;
/// Bounds a rank's scratch memory for a segment, whatever the number of ranks.
constexpr double largest_network_segment_bytes = 16 << 20;

const LinkModel& model_of(Link link, const Problem& problem, const Machine& machine) {
  return machine.over(problem.has_shared_memory ? link : Link::network);
}

double column_bytes_of(const Cost& cost, const Problem& problem) {
  const std::uint64_t bytes =
      lacks_common_size(problem.collective) ? typical_block_bytes : problem.bytes;
  return static_cast<double>(bytes) / cost.chunks;
}

/// Tutti's kernels reduce straight out of a neighbour's memory, while they wait for its lines.
double reduce_seconds_per_byte(const Cost& cost, const Problem& problem, const Machine& machine) {
  double seconds = cost.reduced * machine.reduce_seconds_per_byte;
  if (problem.operation && problem.has_shared_memory && problem.layout->host_count() == 1) {
    for (const Link link : {Link::cache, Link::host}) {
      seconds -= cost.over(link).volume * machine.over(link).pieces.back().tw;
    }
  }
  return std::max(0.0, seconds);
}

double network_cell_bytes(const Cost& cost, const Problem& problem, const LinkModel& network) {
  const Traffic& traffic = cost.over(Link::network);
  const double tw = network.pieces.back().tw;
  double message_bytes = std::min(longest_message_seconds / tw, largest_network_message_bytes);
  if (cost.is_exchange) {
    return std::max(message_bytes, smallest_network_message_bytes);
  }
  // In a pipeline, links idle while it fills. That time and the start-ups' are least when equal.
  if (const double idle_cells = traffic.volume - traffic.busiest;
      idle_cells > 0 && !lacks_common_size(problem.collective)) {
    const double best = std::sqrt(column_bytes_of(cost, problem) * traffic.messages * network.gap /
                                  (idle_cells * tw));
    message_bytes = std::min(message_bytes, best * std::numbers::sqrt2);
  }
  const double cells_per_message = traffic.messages > 0 ? traffic.busiest / traffic.messages : 1;
  const double cells_per_rank =
      std::max({1.0, traffic.messages, traffic.busiest / problem.layout->most_ranks_per_host()});
  return std::min(
      std::max(message_bytes, smallest_network_message_bytes) / std::max(cells_per_message, 0.125),
      largest_network_segment_bytes / cells_per_rank);
}

/// A rank has two pieces in its pool for each neighbour that it sends to, if that leaves them long
/// enough. With more neighbours, pieces wait for room.
double exchange_piece_bytes(const Cost& cost, const Problem& problem, double for_link_bytes) {
  constexpr double pool_bytes = 4 * shared_region_bytes;
  const double neighbours = cost.over(Link::cache).busiest + cost.over(Link::host).busiest;
  if (!problem.has_shared_memory || neighbours == 0) {
    return for_link_bytes;
  }
  const double least_bytes = problem.layout->host_count() == 1 ? 8 << 10 : 64 << 10;
  const double readers = sends_to_each(problem.collective) ? neighbours : 1;
  return std::min(for_link_bytes,
                  std::clamp<double>(pool_bytes / (2 * readers), least_bytes, shared_region_bytes));
}

}  // namespace

Cost& Cost::operator+=(const Cost& later) {
  for (const Link link : all_links) {
    over(link).rounds += later.over(link).rounds;
    over(link).volume += later.over(link).volume;
    over(link).messages += later.over(link).messages;
    over(link).busiest += later.over(link).busiest;
  }
  reduced += later.reduced;
  copied += later.copied;
  encoded += later.encoded;
  return *this;
}

const LinkModel::Piece& LinkModel::piece_for(double message_bytes) const {
  const Piece* found = &pieces.front();
  for (const Piece& piece : pieces) {
    if (static_cast<double>(piece.from_bytes) <= message_bytes) {
      found = &piece;
    }
  }
  return *found;
}

double predict_seconds(const Cost& cost, const Problem& problem, const Parameters& parameters,
                       const Machine& machine) {
  const double column_bytes = column_bytes_of(cost, problem);
  const double segments = std::max(1.0, std::ceil(column_bytes / parameters.get(Key::segment, 1)));
  const double cell_bytes = column_bytes / segments;

  double first = cell_bytes * (reduce_seconds_per_byte(cost, problem, machine) +
                               cost.copied * machine.copy_seconds_per_byte +
                               cost.encoded * machine.encode_seconds_per_byte);
  double processor = first;
  double wire = 0;
  for (const Link link : all_links) {
    const Traffic& traffic = cost.over(link);
    if (traffic.rounds == 0) {
      continue;
    }
    const LinkModel& model = model_of(link, problem, machine);
    const LinkModel::Piece& line = model.piece_for(cell_bytes * traffic.volume / traffic.rounds);
    const double moving = traffic.volume * cell_bytes * line.tw;
    // A rank starts its next message while the network moves the last, but headers take their turn.
    const double hidden = link == Link::network ? std::min(moving / std::max(1.0, traffic.messages),
                                                           model.gap - header_bytes * line.tw)
                                                : 0;
    first += traffic.rounds * line.ts + moving +
             std::max(0.0, traffic.messages - traffic.rounds) * (model.gap - std::max(0.0, hidden));
    processor += traffic.messages * model.gap;
    if (link == Link::network) {
      // Many ranks that each send short messages fill their host's link with headers.
      const int senders = parameters.get(Key::leaders, problem.layout->most_ranks_per_host());
      const double headers = std::min(traffic.messages * senders, traffic.busiest);
      wire = (traffic.busiest * cell_bytes + headers * header_bytes) * line.tw;
    } else {
      // Within a host it is the processors that move the bytes.
      processor += traffic.busiest * cell_bytes * line.tw;
    }
  }
  return first + (segments - 1) * std::max(processor, wire);
}

Machine with_network(Machine machine, double seconds_per_byte) {
  LinkModel& network = machine.links[static_cast<std::size_t>(Link::network)];
  const double header_seconds = header_bytes * seconds_per_byte;
  network.gap += header_seconds;
  for (LinkModel::Piece& piece : network.pieces) {
    piece.ts += header_seconds;
    piece.tw = seconds_per_byte;
  }
  return machine;
}

bool is_any_algorithm_alike(const Problem& problem) {
  return problem.order == Order::any || problem.order == Order::tree;
}

bool is_any_segment_alike(const Cost& cost, const Problem& problem) {
  return is_any_algorithm_alike(problem) || cost.chunks == 1 || cost.are_chunks_alike;
}

Parameters completed(Parameters parameters, const Cost& cost, const Problem& problem,
                     const Machine& machine) {
  const bool is_local = problem.has_shared_memory && problem.layout->host_count() == 1;
  // One round of messages both ways leaves no wait to hide, and each goes out in a buffer that has
  // just come in. Fewer and larger ones then do better.
  const bool is_pair = problem.rank_count() == 2;
  const bool trades_crates = is_local && all_hear_from_all(problem.collective) &&
                             (is_pair || sends_to_each(problem.collective)) &&
                             cost.over(problem.layout->widest_link()).rounds == 1;
  if (!parameters.has(Key::segment)) {
    double cell_bytes = is_local ? local_cell_bytes * (trades_crates && is_pair ? 2 : 1)
                                 : network_cell_bytes(cost, problem, machine.over(Link::network));
    const double shared_cells =
        cost.posted > 0 ? cost.posted
                        : cost.over(Link::cache).busiest + cost.over(Link::host).busiest;
    if (cost.is_exchange) {
      cell_bytes = exchange_piece_bytes(cost, problem, cell_bytes);
    } else if (problem.has_shared_memory && shared_cells > 0) {
      cell_bytes = std::min(cell_bytes, shared_region_bytes / (shared_cells + 1));
    }
    parameters.set(Key::segment, std::bit_floor(static_cast<unsigned>(std::max(64.0, cell_bytes))));
  }
  if (!parameters.has(Key::window)) {
    const bool is_ample = is_local || parameters.get(Key::segment) >= ample_message_bytes;
    parameters.set(Key::window, trades_crates ? 1 : is_ample ? 2 : 4);
  }
  return parameters;
}

}  // namespace tutti
