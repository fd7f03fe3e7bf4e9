#include "check/scenes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

namespace tutti {
namespace {

Layout placed(int rank_count, const std::function<Place(int)>& place_of, Grid grid = {}) {
  std::vector<Place> places(static_cast<std::size_t>(rank_count));
  for (int rank = 0; rank < rank_count; ++rank) {
    places[static_cast<std::size_t>(rank)] = place_of(rank);
  }
  return Layout{places, std::move(grid)};
}

/// The largest divisor that is at most the `degree`-th root.
int near_root(int value, int degree) {
  int divisor = static_cast<int>(std::pow(value + 0.5, 1.0 / degree));
  while (value % divisor != 0) {
    --divisor;
  }
  return divisor;
}

Scene blocks(int p, int per_host, int per_cache) {
  return {fmt::format("blocks of {} a host and {} a cache", per_host, per_cache),
          placed(p, [&](int r) {
            return Place{r / per_host, r % per_host / per_cache};
          })};
}

Scene round_robin(int p, int hosts) {
  return {fmt::format("round robin over {} hosts", hosts),
          placed(p, [&](int r) { return Place{r % hosts}; })};
}

Scene without_shared_memory(Scene scene) {
  return {scene.name + ", no shared memory", std::move(scene.layout), false};
}

Scene on_grid(int p, int per_host, const Grid& grid) {
  return {fmt::format("{} a host on {}", per_host, describe(grid)),
          placed(
              p, [&](int r) { return Place{r / per_host}; }, grid)};
}

std::vector<Scene> switched_scenes(int p) {
  const int side = std::max(2, near_root(p, 2));
  const int half = (p + 1) / 2;
  return {
      blocks(p, p, half),
      blocks(p, 2, 2),
      round_robin(p, side),
      blocks(p, p, 3),
      blocks(p, std::max(3, p / side), std::max(2, p / side / 2)),
      {"hosts of 1, 2, 3, ... ranks",
       placed(p, [](int r) { return Place{static_cast<int>((std::sqrt(8 * r + 1) - 1) / 2)}; })},
      {"two caches in turn", placed(p,
                                    [](int r) {
                                      return Place{0, r % 2};
                                    })},
      round_robin(p, 3),
      {"caches of 2, NUMA nodes of 4 and packages of 6",
       placed(p,
              [](int r) {
                return Place{0, r / 2, r / 4, r / 6};
              })},
      {"two hosts, with two packages in turn",
       placed(p,
              [&](int r) {
                return Place{r / half, r % half / 4, 0, r % 2};
              })},
      without_shared_memory(blocks(p, 4, 4)),
      blocks(p, 4, 2),
      without_shared_memory(blocks(p, p, p))};
}

/// Meshes and tori that the ranks fill, one to a host.
std::vector<Scene> full_grid_scenes(int p) {
  std::vector<std::vector<int>> shapes;
  if (const int rows = near_root(p, 2); rows > 1) {
    shapes.push_back({rows, p / rows});
  }
  if (const int planes = near_root(p, 3); planes > 1 && near_root(p / planes, 2) > 1) {
    const int rows = near_root(p / planes, 2);
    shapes.push_back({planes, rows, p / planes / rows});
  }
  std::vector<Scene> scenes;
  for (const std::vector<int>& extents : shapes) {
    scenes.push_back(on_grid(p, 1, {Grid::Kind::mesh, extents}));
    scenes.push_back(on_grid(p, 1, {Grid::Kind::torus, extents}));
  }
  return scenes;
}

std::vector<Scene> odd_grid_scenes(int p) {
  using enum Grid::Kind;
  const int rows = near_root(p, 2);
  const int hosts = (p + 1) / 2;
  const int side = static_cast<int>(std::sqrt(p)) + 1;
  const Grid wider{torus, {rows + 1, p / rows + 1}};
  const Grid filled{mesh, {rows, p / rows}};
  return {on_grid(p, 1, {torus, {p}}),
          on_grid(p, 1, {mesh, {side, side}}),
          on_grid(p, 2, {torus, {near_root(hosts, 2), hosts / near_root(hosts, 2)}}),
          {"a corner of " + describe(wider),
           placed(
               p, [&](int r) { return Place{r + r / (p / rows)}; }, wider)},
          {"backwards on " + describe(filled),
           placed(
               p, [&](int r) { return Place{p - 1 - r}; }, filled)}};
}

/// Appends all of `from`, or the one whose turn it is.
void take(std::vector<Scene>& scenes, const std::vector<Scene>& from, bool takes_all, int turn) {
  if (takes_all) {
    scenes.insert(scenes.end(), from.begin(), from.end());
  } else if (!from.empty()) {
    scenes.push_back(from[static_cast<std::size_t>(turn) % from.size()]);
  }
}

}  // namespace

std::vector<int> rank_counts(int most_ranks) {
  // Powers of two and their neighbours, and squares and cubes for the grids.
  constexpr std::array samples = {100, 127, 128, 129, 144, 216, 256, 257, 512, 1024, 2048, 4096};
  std::vector<int> counts;
  for (int count = 2; count <= most_ranks; ++count) {
    if (count <= unsampled_ranks || count == most_ranks ||
        std::ranges::binary_search(samples, count)) {
      counts.push_back(count);
    }
  }
  return counts;
}

std::vector<Scene> scenes_of(int p) {
  const bool takes_all = p <= exhaustive_ranks || p == 16;
  std::vector<Scene> scenes = {{"one cache", Layout::uniform(1, p)},
                               {"one rank a host", Layout::uniform(p, 1)}};
  take(scenes, switched_scenes(p), takes_all, p);
  if (takes_all || std::has_single_bit(static_cast<unsigned>(p))) {
    take(scenes, full_grid_scenes(p), true, 0);
    take(scenes, odd_grid_scenes(p), takes_all, p);
  } else {
    take(scenes, p % 3 == 1 ? odd_grid_scenes(p) : full_grid_scenes(p), false, p / 3);
  }
  return scenes;
}

}  // namespace tutti
