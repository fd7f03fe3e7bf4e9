// Proves a collective's schedules, one for each rank, without running them, and counts what they
// move.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "algorithms/catalogue.hpp"
#include "algorithms/patterns/counts.hpp"

namespace tutti {

/// The promise that a schedule breaks.
enum class Promise : std::uint8_t {
  buffers,    ///< Steps touch only cells that exist, hold data and are theirs to write.
  lengths,    ///< Cells that meet are equally long, however uneven the chunks or blocks.
  matching,   ///< Every message is sent once and received once.
  result,     ///< Every input reaches every output that it belongs in, once.
  order,      ///< Operands stand as `Problem::order` demands, and as the entry claims.
  same_bits,  ///< All ranks of an all-reduce evaluate the same expression.
  causality,  ///< No rank leaves a barrier before all have entered it.
  in_flight,  ///< No cell is overwritten while an earlier step may still use it.
  progress,   ///< Nothing deadlocks, even if no send is buffered.
  cost,       ///< The entry's cost agrees with the counts.
  purity,     ///< No size steers a schedule, and no root a refusal or a cost.
};

struct Fault {
  Promise promise;
  std::string message;
};

struct Verdict {
  std::vector<Fault> faults;
  Cost counted;
  Counts counts;

  [[nodiscard]] bool is_sound() const { return faults.empty(); }
  /// The faults' messages, a line each.
  [[nodiscard]] std::string explanation() const;
};

/// Remembers what it has proved, as many problems lead to the same schedules.
class Checker {
 public:
  /// Checks one schedule for each rank, and counts them if they are sound. Where there are
  /// transforms, the outputs are proved to be written, but not to be right.
  Verdict check(const Problem& problem, std::span<const Schedule> schedules);
  /// Checks an entry's schedules for a problem that it serves, and holds its cost to their counts.
  Verdict check(const Algorithm& algorithm, const Problem& problem, const Parameters& parameters);

 private:
  /// The schedules' fingerprint, the collective and the root.
  using Subject = std::tuple<std::uint64_t, Collective, int>;
  std::map<Subject, Order> proved_;
};

inline Verdict check(const Problem& problem, std::span<const Schedule> schedules) {
  return Checker{}.check(problem, schedules);
}

inline Verdict check(const Algorithm& algorithm, const Problem& problem,
                     const Parameters& parameters = {}) {
  return Checker{}.check(algorithm, problem, parameters);
}

std::vector<Schedule> schedules_of(const Algorithm& algorithm, const Problem& problem,
                                   const Parameters& parameters);

/// The most messages in a chain of which each is sent after the last has arrived. For sound
/// schedules.
int critical_hops(std::span<const Schedule> schedules);

/// Half of the bytes travel in messages that are at least this long; 0 where none travel.
struct MessageSizes {
  std::uint64_t network_bytes = 0;
  std::uint64_t shared_bytes = 0;
};

/// Of the messages that the ranks of `hosts` receive, given complete parameters.
MessageSizes message_sizes(const Algorithm& algorithm, const Problem& problem,
                           const Parameters& parameters, std::span<const int> hosts);

}  // namespace tutti
