// The machines and placements that `tutti check` tries.
#pragma once

#include <string>
#include <vector>

#include "topology/layout.hpp"

namespace tutti {

struct Scene {
  std::string name;
  Layout layout;
  bool has_shared_memory = true;
};

/// Up to this many ranks, every kind of scene is tried at every rank count.
inline constexpr int exhaustive_ranks = 12;
/// Up to this many, every rank count is tried, each with a few kinds in turn.
inline constexpr int unsampled_ranks = 64;

/// From 2 to `most_ranks`, which is always among them.
std::vector<int> rank_counts(int most_ranks);
std::vector<Scene> scenes_of(int rank_count);

}  // namespace tutti
