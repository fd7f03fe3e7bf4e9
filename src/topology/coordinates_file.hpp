#pragma once

#include <string>
#include <vector>

#include "topology/grid.hpp"

namespace tutti {

/// Puts each host on the node that the topology's file gives it. A bare ring is as long as the file
/// says. Throws an InputError with the file, line and cause.
FittedTopology place_by_file(const Topology& topology, const std::vector<std::string>& host_names);

}  // namespace tutti
