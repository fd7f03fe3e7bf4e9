#include "algorithms/cost.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "common/limits.hpp"
#include "common/numbers.hpp"

namespace tutti {
namespace {

constexpr std::array<Link, link_count> all_links = {Link::cache, Link::host, Link::network};

/// What the model assumes of a call whose ranks share no size.
constexpr std::uint64_t typical_block_bytes = 16 << 10;

/// What the ranks of a communicator may leave unread in a rank's pool of shared memory.
constexpr double pool_bytes = 3 * shared_region_bytes;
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
/// A host's port starts the messages of only so many ranks side by side.
constexpr double ranks_served_at_once = 4;
/// Bounds a rank's scratch memory for a segment, whatever the number of ranks.
constexpr double largest_segment_bytes = 16 << 20;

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
      seconds -= cost.over(link).volume * machine.over(link).lines.back().tw;
    }
  }
  return std::max(0.0, seconds);
}

double cells_per_message(const Traffic& traffic) {
  return traffic.mean_messages > 0 ? traffic.mean_cells / traffic.mean_messages : 1;
}

/// What a link takes in while a short message goes there and back.
double bytes_in_flight(const LinkModel& network) {
  return 2 * network.lines.front().ts / network.lines.back().tw;
}

/// Short enough to build no queue, unless only longer ones let a window cover the round trip.
double network_message_bytes(const Machine& machine) {
  const LinkModel& network = machine.over(Link::network);
  const double smooth_bytes = longest_message_seconds / network.lines.back().tw;
  // One message of a window is still being sent, and another allows for rounding down.
  const double covering_bytes = bytes_in_flight(network) / (largest_window - 2);
  if (machine.favours_rendezvous) {
    return std::min(std::max(smooth_bytes, covering_bytes), largest_network_message_bytes);
  }
  return std::max(std::min(smooth_bytes, static_cast<double>(eager_piece_bytes)),
                  std::min(covering_bytes, static_cast<double>(machine.eager_bytes)));
}

double network_cell_bytes(const Cost& cost, const Problem& problem, const Machine& machine) {
  const LinkModel& network = machine.over(Link::network);
  const Traffic& traffic = cost.over(Link::network);
  const double tw = network.lines.back().tw;
  double message_bytes = network_message_bytes(machine);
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
  const double cells_per_rank =
      std::max({1.0, traffic.messages, traffic.busiest / problem.layout->most_ranks_per_host()});
  // A call that is huge itself can spare a small share of its size to keep its messages long.
  const double affordable_bytes =
      std::max(largest_segment_bytes / cells_per_rank,
               std::min(smallest_network_message_bytes, column_bytes_of(cost, problem) / 64));
  return std::min(std::max(message_bytes, smallest_network_message_bytes) /
                      std::max(cells_per_message(traffic), 0.125),
                  affordable_bytes);
}

unsigned in_powers_of_two(double bytes) {
  return std::bit_floor(static_cast<unsigned>(std::max<double>(cache_line_bytes, bytes)));
}

/// Keeps four leading bits, so that a limit just under a power of two does not halve a message.
unsigned in_round_figures(double bytes) {
  const unsigned step = std::max<unsigned>(cache_line_bytes, in_powers_of_two(bytes) / 8);
  return std::max(step, static_cast<unsigned>(bytes) / step * step);
}

/// A rank has two pieces in its pool for each local rank that it sends to, if that leaves them long
/// enough. With more of them, pieces wait for room. Across hosts the segment is the network's
/// alone, as the task cuts neighbours' blocks finer.
unsigned exchange_piece_bytes(const Cost& cost, const Problem& problem, double for_link_bytes) {
  const double neighbours = posted_cells(cost);
  if (!problem.has_shared_memory || neighbours == 0 || problem.layout->host_count() > 1) {
    return in_round_figures(for_link_bytes);
  }
  constexpr double least_bytes = 8 << 10;
  const double readers = sends_to_each(problem.collective) ? neighbours : 1;
  return in_powers_of_two(
      std::min(for_link_bytes,
               std::clamp<double>(pool_bytes / (2 * readers), least_bytes, shared_region_bytes)));
}

/// A segment takes up to a third of a rank's pool, or a half if the network's messages would
/// otherwise be short.
unsigned segment_cell_bytes(const Cost& cost, const Problem& problem, double for_link_bytes) {
  const double posted = problem.has_shared_memory ? posted_cells(cost) : 0;
  if (posted == 0) {
    return in_round_figures(for_link_bytes);
  }
  const unsigned usual =
      std::min(in_round_figures(for_link_bytes), in_powers_of_two(pool_bytes / 3 / (posted + 1)));
  if (problem.layout->host_count() == 1 ||
      usual * cells_per_message(cost.over(Link::network)) >= 2 * smallest_network_message_bytes) {
    return usual;
  }
  const double most = std::min(for_link_bytes, pool_bytes / 2 / (posted + 1));
  return std::max(usual, static_cast<unsigned>(most) & ~unsigned{cache_line_bytes - 1});
}

}  // namespace

Cost& Cost::operator+=(const Cost& later) {
  for (const Link link : all_links) {
    over(link).rounds += later.over(link).rounds;
    over(link).volume += later.over(link).volume;
    over(link).messages += later.over(link).messages;
    over(link).busiest += later.over(link).busiest;
    over(link).mean_messages += later.over(link).mean_messages;
    over(link).mean_cells += later.over(link).mean_cells;
  }
  reduced += later.reduced;
  copied += later.copied;
  encoded += later.encoded;
  readers = std::max(readers, later.readers);
  return *this;
}

Cost Cost::widened(double factor) const {
  Cost wider = *this;
  for (Traffic& traffic : wider.links) {
    traffic.volume *= factor;
    traffic.busiest *= factor;
    traffic.mean_cells *= factor;
  }
  wider.reduced *= factor;
  wider.copied *= factor;
  wider.posted *= factor;
  return wider;
}

const LinkModel::Line& LinkModel::line_for(double message_bytes) const {
  const Line* found = &lines.front();
  for (const Line& line : lines) {
    if (static_cast<double>(line.from_bytes) <= message_bytes) {
      found = &line;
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
  double start_ups = 0;
  double longest_start_up = 0;
  double mean_work = cell_bytes * (cost.copied * machine.copy_seconds_per_byte +
                                   cost.encoded * machine.encode_seconds_per_byte);
  for (const Link link : all_links) {
    const Traffic& traffic = cost.over(link);
    if (traffic.rounds == 0) {
      continue;
    }
    const LinkModel& model = model_of(link, problem, machine);
    const LinkModel::Line& line = model.line_for(cell_bytes * traffic.volume / traffic.rounds);
    const double moving = traffic.volume * cell_bytes * line.tw;
    // A rank starts its next message while the network moves the last, but headers take their turn.
    const double hidden = link == Link::network ? std::min(moving / std::max(1.0, traffic.messages),
                                                           model.gap - header_bytes * line.tw)
                                                : 0;
    first += traffic.rounds * line.ts + moving +
             std::max(0.0, traffic.messages - traffic.rounds) * (model.gap - std::max(0.0, hidden));
    processor += traffic.messages * model.gap;
    start_ups += traffic.rounds * line.ts;
    longest_start_up = std::max(longest_start_up, line.ts);
    mean_work += 2 * traffic.mean_messages * model.gap + traffic.mean_cells * cell_bytes * line.tw;
    if (link == Link::network) {
      // Many ranks that each send short messages fill their host's link with headers.
      const int senders = parameters.get(Key::leaders, problem.layout->most_ranks_per_host());
      const double headers = std::min(traffic.messages * senders, traffic.busiest);
      const double neighbours_messages = std::max(
          0.0, traffic.mean_messages * problem.layout->most_ranks_per_host() - traffic.messages);
      const double queueing = neighbours_messages * model.gap / ranks_served_at_once;
      first += queueing;
      wire = (traffic.busiest * cell_bytes + headers * header_bytes) * line.tw + queueing;
    } else {
      // Within a host it is the processors that move the bytes.
      processor += traffic.busiest * cell_bytes * line.tw;
    }
  }
  // A publisher writes a descriptor for each reader.
  const Link local = problem.layout->widest_local_link();
  const double descriptors =
      std::max(0.0, cost.readers - std::max(1.0, cost.over(local).messages)) *
      model_of(local, problem, machine).gap;
  // Segments overlap only if two of them fit a rank's pool.
  const bool overlaps = cost.is_exchange || !problem.has_shared_memory ||
                        2 * posted_cells(cost) * cell_bytes <= pool_bytes;
  // A segment that awaits answers keeps its place in the window until they have all come.
  const double in_turns =
      all_hear_from_all(problem.collective) && cost.over(Link::network).rounds > 0
          ? start_ups / parameters.get(Key::window, 1)
          : 0;
  const double pace = overlaps ? std::max({processor + descriptors, wire, in_turns}) : first;
  const double seconds = first + descriptors + (segments - 1) * pace;
  if (machine.ranks_per_processor == 1) {
    return seconds;
  }
  // Ranks that share a processor wait for each other's work, so the sum of it counts. Each further
  // window takes a turn, or if a rank needs all others' data for it, one for each round.
  const double turns = all_hear_from_all(problem.collective) ? start_ups : longest_start_up;
  const double windows = std::ceil(segments / parameters.get(Key::window, 1));
  return std::max(seconds, start_ups + (windows - 1) * turns +
                               segments * mean_work * machine.ranks_per_processor);
}

Machine with_network(Machine machine, const TimedNetwork& timed) {
  // A traffic shaper lets a few short messages through at no cost, but not a steady stream.
  const double header_seconds = header_bytes * timed.tw;
  machine.links[static_cast<std::size_t>(Link::network)] = {
      .lines = {{.ts = timed.ts + header_seconds, .tw = timed.tw}},
      .gap = timed.gap + header_seconds};
  machine.favours_rendezvous = timed.favours_rendezvous;
  return machine;
}

bool is_any_algorithm_alike(const Problem& problem) {
  return problem.order == Order::any || problem.order == Order::tree;
}

bool is_any_segment_alike(const Cost& cost, const Problem& problem) {
  return is_any_algorithm_alike(problem) || cost.chunks == 1 || cost.keeps_layout_order;
}

double posted_cells(const Cost& cost) {
  return cost.posted > 0 ? cost.posted
                         : cost.over(Link::cache).busiest + cost.over(Link::host).busiest;
}

bool can_lend_all(const Cost& cost, const Problem& problem) {
  return problem.has_shared_memory && problem.layout->host_count() == 1 && !cost.is_exchange &&
         !reduces(problem.collective) && cost.over(problem.layout->widest_link()).rounds == 1 &&
         posted_cells(cost) == cost.over(problem.layout->widest_link()).busiest;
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
  if (!parameters.has(Key::segment) && parameters.get(Key::copies) == 1 &&
      can_lend_all(cost, problem)) {
    // Nothing passes through the pool, and each segment costs its readers a system call.
    const double affordable_bytes = largest_segment_bytes / problem.rank_count();
    parameters.set(Key::segment, in_powers_of_two(std::min(pool_bytes, affordable_bytes)));
  } else if (!parameters.has(Key::segment)) {
    const double for_link_bytes = is_local ? local_cell_bytes * (trades_crates && is_pair ? 2 : 1)
                                           : network_cell_bytes(cost, problem, machine);
    parameters.set(Key::segment, cost.is_exchange
                                     ? exchange_piece_bytes(cost, problem, for_link_bytes)
                                     : segment_cell_bytes(cost, problem, for_link_bytes));
  }
  if (!parameters.has(Key::window)) {
    const bool is_ample = is_local || parameters.get(Key::segment) >= ample_message_bytes;
    const int usual = trades_crates ? 1 : is_ample ? 2 : 4;
    // Where latency rules, enough segments must be under way to keep the link busy.
    const Traffic& traffic = cost.over(Link::network);
    const double covering =
        traffic.rounds == 0 ? 0
                            : 1 + bytes_in_flight(machine.over(Link::network)) /
                                      (parameters.get(Key::segment) * cells_per_message(traffic));
    parameters.set(Key::window, static_cast<int>(std::clamp<double>(std::ceil(covering), usual,
                                                                    largest_window)));
  }
  return parameters;
}

}  // namespace tutti
