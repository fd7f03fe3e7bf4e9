#pragma once

#include <map>
#include <vector>

#include "simulate/script.hpp"
#include "simulate/timing.hpp"

namespace tutti::simulate {

struct Message {
  int from;
  int to;
  int task;  ///< The sender's.
  long segment;
  double bytes;
  double earliest;  ///< When it may enter the network.
};

/// The ranks' side of a simulation. Each runs its part as the executor does: a task starts when
/// those that it awaits have finished, and a segment when the window has room.
///
/// A rank works out at once all that an event sets off, so its clock may be ahead of the network's.
class Ranks {
 public:
  Ranks(const Script& script, Timing timing);

  /// These two return the messages that are sent as a result.
  std::vector<Message> start();
  std::vector<Message> deliver(const Message& message, double now);

  /// When the last rank is done. Throws if one is not.
  [[nodiscard]] double finish_time() const;

 private:
  struct Segment {
    /// By task: unfinished tasks before it, its message, and the start of the segment.
    std::vector<int> missing;
    long unfinished;
  };
  struct Rank {
    double clock = 0;
    double next_intake = 0;
    long started = 0;
    long retired = 0;
    std::map<long, Segment> segments;
  };
  struct Place {
    int rank;
    long segment;
    int task;
  };

  [[nodiscard]] const Part& part_of(int rank) const;
  [[nodiscard]] double gap_of(int rank) const;
  Rank& state_of(int rank);
  Segment& segment_at(const Place& place);
  void satisfy(const Place& place);
  void run(const Place& place);
  void finish(const Place& place);
  void run_ready_tasks();
  void advance(int rank);

  const Script& script_;
  Timing timing_;
  std::vector<Rank> ranks_;
  std::vector<Place> ready_;
  std::vector<Message> sent_;
};

}  // namespace tutti::simulate
