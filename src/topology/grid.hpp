#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tutti {

/// The network between hosts. Nodes are numbered with the last dimension running fastest.
struct Grid {
  enum class Kind : std::uint8_t { crossbar, mesh, torus };

  Kind kind = Kind::crossbar;  ///< A ring is a torus of one dimension.
  std::vector<int> extents;    ///< Empty for a switch.

  friend bool operator==(const Grid&, const Grid&) = default;
};

/// 1 for a switch, which has no extents.
int node_count(const Grid& grid);
std::vector<int> coordinates_of(const Grid& grid, int node);
int node_at(const Grid& grid, const std::vector<int>& coordinates);

/// The hops that a message takes along one axis of a mesh or torus; negative if it goes down.
int hops_along(Grid::Kind kind, int extent, int from, int to);

/// The nodes that a message visits, from `from` to `to` inclusive: first dimension first and the
/// shorter way round. Half-way round a torus, even coordinates go up and odd ones down.
std::vector<int> route(const Grid& grid, int from, int to);

/// "switch", "ring:8", "mesh:4x4" or "torus:4x4x4".
std::string describe(const Grid& grid);

/// A value of TUTTI_TOPOLOGY.
struct Topology {
  Grid grid;  ///< A bare "ring" has no extents until it is fitted to a job.
  std::string coordinates_file;
};

/// "switch", "ring", "ring:8", "mesh:4x4" or "torus:4x4x4", then perhaps "@FILE". Throws
/// InputError.
Topology parse_topology(std::string_view text);

struct FittedTopology {
  Grid grid;
  std::vector<int> node_of_host;
};

/// Lays the job's hosts, named in rank order, on the grid; reads the coordinates file if there is
/// one. Throws an InputError with both sizes if they do not fit. A file may describe the whole
/// machine, so with one the job may cover only a part of the grid.
FittedTopology fit(const Topology& topology, const std::vector<std::string>& host_names);

}  // namespace tutti
