// All ranks' schedules for one call, reduced to what takes time.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "algorithms/cost.hpp"
#include "schedule/dependencies.hpp"

namespace tutti::simulate {

struct Task {
  enum class Kind : std::uint8_t { work, send, receive };

  Kind kind = Kind::work;
  int peer = 0;        ///< For a send, the rank that it goes to,
  int peer_task = 0;   ///< and the task that takes it there.
  double bytes = 0;    ///< Of a message.
  double seconds = 0;  ///< Of copying, reducing or encoding.
};

/// One rank's tasks in one segment.
struct Part {
  std::vector<Task> tasks;
  Dependencies dependencies;
};

struct Script {
  /// By rank, one to a host. A computing switch has a further one.
  std::vector<Part> parts;
  int hosts = 0;
  long segments = 1;
  int window = 1;

  [[nodiscard]] bool is_switch(int rank) const { return rank == hosts; }
};

/// What there is to know of an algorithm, besides the call and the machine.
struct Recipe {
  int part_count = 0;
  std::function<Schedule(int rank)> schedule_of;
  Parameters parameters;  ///< With a segment size and a window.
  /// The length of encoded messages may depend on the data, so they get the mean of this cost.
  Cost cost;
};

/// None if it would send more than `most_messages`.
std::optional<Script> script_of(const Recipe& recipe, const Problem& problem,
                                const Machine& machine, long most_messages);

}  // namespace tutti::simulate
