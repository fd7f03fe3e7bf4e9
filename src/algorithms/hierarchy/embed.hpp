// Runs a schedule that was built for a communicator of its own as one level of a composition.
#pragma once

#include <vector>

#include "schedule/builder.hpp"

namespace tutti {

/// Adjacent cells that stand in for an embedded schedule's input or output.
struct StandIn {
  Slice cells;
  /// Where each embedded cell starts, and then the end. Empty if all are equally wide. Only
  /// schedules that are written for uneven blocks can have cells of unequal widths.
  std::vector<int> starts = {};
};

/// Adds `inner`'s steps, with its rank i as the subgroup's member i. The round is left as it was.
/// If `inner` has transforms, `out` must be chunks of the output.
void embed(Builder& builder, const Subgroup& subgroup, Schedule inner, StandIn in, StandIn out);

}  // namespace tutti
