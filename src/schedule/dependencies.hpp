#pragma once

#include <functional>
#include <span>
#include <vector>

#include "schedule/schedule.hpp"

namespace tutti {

/// Which steps must have finished before a step may start. Edges point forwards only.
struct Dependencies {
  std::vector<int> awaited_count;
  std::vector<int> first_successor;  ///< One more entry than there are steps.
  std::vector<int> successors;

  [[nodiscard]] std::span<const int> successors_of(int step) const {
    const auto index = static_cast<std::size_t>(step);
    return {successors.data() + first_successor[index],
            successors.data() + first_successor[index + 1]};
  }
};

/// Orders steps that touch the same cell where one of them writes it, steps around a fence, and
/// messages that lie `most_open_messages` apart.
Dependencies find_dependencies(const Schedule& schedule);

/// The schedule as it runs when the ranks that `is_remote` picks are reached by messages that are
/// not buffered. Publications that reach such a rank become sends, and a message from one that is
/// to be reduced lands in scratch cells first. A send's `peer` is then always a rank.
Schedule lowered(const Schedule& schedule, const std::function<bool(int)>& is_remote);

/// Makes the schedule read its input from its output, for MPI_IN_PLACE. Returns false, and changes
/// nothing, if it would then read an input cell that it has overwritten. The result is free of
/// deadlock only where sends are buffered.
bool run_in_place(Schedule& schedule);

}  // namespace tutti
