#include "topology/grid.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <charconv>
#include <functional>
#include <numeric>

#include "common/numbers.hpp"
#include "common/text.hpp"
#include "topology/coordinates_file.hpp"

namespace tutti {
namespace {

constexpr long most_nodes = 1 << 24;

std::vector<int> parse_extents(std::string_view text) {
  std::vector<int> extents;
  long nodes = 1;
  for (std::string_view rest = text;;) {
    const std::size_t end = rest.find_first_of("xX*,");
    const std::string_view digits = trimmed(rest.substr(0, end));
    int extent = 0;
    const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), extent);
    if (error != std::errc{} || stop != digits.end() || extent < 1) {
      throw InputError{fmt::format(
          "{:?} is not a grid's size; write side lengths of 1 or more, as in mesh:4x4", text)};
    }
    nodes *= extent;
    if (nodes > most_nodes) {
      throw InputError{fmt::format("a grid of {} has more than {} nodes", text, most_nodes)};
    }
    extents.push_back(extent);
    if (end == std::string_view::npos) {
      return extents;
    }
    rest.remove_prefix(end + 1);
  }
}

}  // namespace

int node_count(const Grid& grid) {
  return std::reduce(grid.extents.begin(), grid.extents.end(), 1, std::multiplies{});
}

std::vector<int> coordinates_of(const Grid& grid, int node) {
  std::vector<int> coordinates(grid.extents.size());
  for (std::size_t axis = coordinates.size(); axis-- > 0; node /= grid.extents[axis]) {
    coordinates[axis] = node % grid.extents[axis];
  }
  return coordinates;
}

int node_at(const Grid& grid, const std::vector<int>& coordinates) {
  int node = 0;
  for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
    node = node * grid.extents[axis] + coordinates[axis];
  }
  return node;
}

int hops_along(Grid::Kind kind, int extent, int from, int to) {
  if (kind != Grid::Kind::torus) {
    return to - from;
  }
  const int upward = wrapped(to - from, extent);
  return 2 * upward + from % 2 <= extent ? upward : upward - extent;
}

std::vector<int> route(const Grid& grid, int from, int to) {
  std::vector<int> nodes = {from};
  if (grid.kind == Grid::Kind::crossbar) {
    nodes.resize(from == to ? 1 : 2, to);
    return nodes;
  }
  int stride = node_count(grid);
  for (const int extent : grid.extents) {
    stride /= extent;
    const int here = from / stride % extent;
    const int hops = hops_along(grid.kind, extent, here, to / stride % extent);
    const int line_start = nodes.back() - here * stride;
    for (int hop = 1; hop <= std::abs(hops); ++hop) {
      nodes.push_back(line_start + wrapped(here + (hops > 0 ? hop : -hop), extent) * stride);
    }
  }
  return nodes;
}

std::string describe(const Grid& grid) {
  if (grid.kind == Grid::Kind::crossbar) {
    return "switch";
  }
  const bool is_mesh = grid.kind == Grid::Kind::mesh;
  const std::string_view name = is_mesh ? "mesh" : grid.extents.size() <= 1 ? "ring" : "torus";
  return fmt::format("{}{}{}", name, grid.extents.empty() ? "" : ":", fmt::join(grid.extents, "x"));
}

Topology parse_topology(std::string_view text) {
  enum Name : std::uint8_t { crossbar, ring, mesh, torus };
  constexpr std::array<std::string_view, 4> names = {"switch", "ring", "mesh", "torus"};
  constexpr std::size_t absent = std::string_view::npos;

  const std::size_t at = text.find('@');
  const std::string_view network = text.substr(0, at);
  const std::size_t colon = network.find(':');
  const std::size_t name = parse_name(trimmed(network.substr(0, colon)), names, "topology");
  if (name == crossbar) {
    if (colon != absent || at != absent) {
      throw InputError{fmt::format("{:?}: a switch has no size or coordinates; use switch", text)};
    }
    return {};
  }

  Topology topology{.grid = {.kind = name == mesh ? Grid::Kind::mesh : Grid::Kind::torus}};
  if (colon != absent) {
    topology.grid.extents = parse_extents(trimmed(network.substr(colon + 1)));
  }
  if (name != ring && colon == absent) {
    throw InputError{fmt::format("{0:?} needs a size, as in {1}:4x4", text, names[name])};
  }
  if (name == ring && topology.grid.extents.size() > 1) {
    throw InputError{fmt::format("{:?}: a ring has one dimension; use torus for more", text)};
  }
  if (at != absent) {
    topology.coordinates_file = trimmed(text.substr(at + 1));
    if (topology.coordinates_file.empty()) {
      throw InputError{fmt::format("{:?} names no coordinates file after the @", text)};
    }
  }
  return topology;
}

FittedTopology fit(const Topology& topology, const std::vector<std::string>& host_names) {
  const auto hosts = static_cast<int>(host_names.size());
  FittedTopology fitted{.grid = topology.grid, .node_of_host = std::vector<int>(host_names.size())};
  std::iota(fitted.node_of_host.begin(), fitted.node_of_host.end(), 0);
  if (fitted.grid.kind == Grid::Kind::crossbar) {
    return fitted;
  }
  const bool has_file = !topology.coordinates_file.empty();
  if (!fitted.grid.extents.empty()) {
    const int nodes = node_count(fitted.grid);
    if (has_file ? hosts > nodes : hosts != nodes) {
      throw InputError{fmt::format("{} has {} node{}, but the job runs on {} host{}",
                                   describe(fitted.grid), nodes, nodes == 1 ? "" : "s", hosts,
                                   hosts == 1 ? "" : "s")};
    }
  } else if (!has_file) {
    fitted.grid.extents = {hosts};
  }
  return has_file ? place_by_file(topology, host_names) : fitted;
}

}  // namespace tutti
