#include "algorithms/grid/lattice.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace tutti {
namespace {

bool has_grid(const Layout& layout) {
  return layout.grid().kind != Grid::Kind::crossbar && layout.host_count() > 1;
}

/// The places that hosts take on one axis of the network, whose neighbours are `stride` apart.
Lattice::Line line_of(const Layout& layout, int extent, int stride) {
  std::vector<bool> is_taken(static_cast<std::size_t>(extent));
  for (int host = 0; host < layout.host_count(); ++host) {
    is_taken[static_cast<std::size_t>(layout.node_of(host) / stride % extent)] = true;
  }
  Lattice::Line line{.network = {layout.grid().kind, {extent}}};
  std::size_t first = 0;
  int widest_gap = 0;
  for (int place = 0; place < extent; ++place) {
    if (is_taken[static_cast<std::size_t>(place)]) {
      if (!line.places.empty() && place - line.places.back() > widest_gap) {
        widest_gap = place - line.places.back();
        first = line.places.size();
      }
      line.places.push_back(place);
    }
  }
  // A box may lie across the seam of a torus.
  if (line.network.kind == Grid::Kind::torus &&
      widest_gap > line.places.front() + extent - line.places.back()) {
    std::rotate(line.places.begin(), line.places.begin() + static_cast<std::ptrdiff_t>(first),
                line.places.end());
  }
  return line;
}

}  // namespace

Lattice Lattice::logical(const Layout& layout) {
  const int ranks = layout.rank_count();
  int columns = 1;
  for (int divisor = 2; divisor * divisor <= ranks; ++divisor) {
    columns = ranks % divisor == 0 ? divisor : columns;
  }
  Lattice lattice{layout};
  for (const int extent : {ranks / columns, columns}) {
    if (extent > 1) {
      std::vector<int> places(static_cast<std::size_t>(extent));
      std::iota(places.begin(), places.end(), 0);
      lattice.lines_.push_back({{Grid::Kind::torus, {extent}}, std::move(places)});
    }
  }
  return lattice;
}

std::optional<Lattice> Lattice::of(const Layout& layout) {
  if (!has_grid(layout)) {
    return logical(layout);
  }
  Lattice lattice{layout};
  std::vector<int> nodes(static_cast<std::size_t>(layout.host_count()));
  int stride = tutti::node_count(layout.grid());
  for (const int extent : layout.grid().extents) {
    stride /= extent;
    Line line = line_of(layout, extent, stride);
    const auto length = static_cast<int>(line.places.size());
    std::vector<int> coordinate_at(static_cast<std::size_t>(extent));
    for (int coordinate = 0; const int place : line.places) {
      coordinate_at[static_cast<std::size_t>(place)] = coordinate++;
    }
    for (int host = 0; int& node : nodes) {
      const int place = layout.node_of(host++) / stride % extent;
      node = node * length + coordinate_at[static_cast<std::size_t>(place)];
    }
    if (length > 1) {
      lattice.lines_.push_back(std::move(line));
    }
  }
  if (lattice.node_count() != layout.host_count()) {
    return std::nullopt;
  }
  lattice.hosts_.resize(nodes.size());
  for (int host = 0; const int node : nodes) {
    lattice.hosts_[static_cast<std::size_t>(node)] = host++;
  }
  return lattice;
}

bool Lattice::wraps(int axis) const {
  const Grid& network = line(axis).network;
  return network.kind == Grid::Kind::torus && extent(axis) == network.extents.front();
}

int Lattice::stride(int axis) const {
  int nodes = 1;
  for (int inner = axis + 1; inner < axis_count(); ++inner) {
    nodes *= extent(inner);
  }
  return nodes;
}

int Lattice::rank_at(int node, int lane) const {
  if (!is_physical()) {
    return node;
  }
  const int host = hosts_[static_cast<std::size_t>(node)];
  return layout_->ranks_on_host(host)[static_cast<std::size_t>(lane)];
}

bool Lattice::is_in_rank_order() const {
  return !is_physical() || (layout_->is_in_blocks() && std::ranges::is_sorted(hosts_));
}

int Lattice::node_of(int rank) const {
  if (!is_physical()) {
    return rank;
  }
  return static_cast<int>(std::ranges::find(hosts_, layout_->host_of(rank)) - hosts_.begin());
}

void Lattice::send(Meter& meter, int axis, const Meter::PeerOf& partner_of, double cells) const {
  if (is_physical()) {
    return meter.leave_hosts(lanes(), cells);
  }
  const auto peer_of = [&](int rank) {
    const int from = coordinate(rank, axis);
    return rank + (partner_of(from) - from) * stride(axis);
  };
  meter.message(peer_of, 1, cells);
}

void Lattice::route(Meter& meter, int axis, const Meter::PeerOf& partner_of, double cells,
                    int kind_of_line) const {
  const std::vector<int>& places = line(axis).places;
  for (int from = 0; is_physical() && from < extent(axis); ++from) {
    if (const int to = partner_of(from); to != Meter::nobody) {
      meter.route(line(axis).network, kind_of_line * axis_count() + axis,
                  places[static_cast<std::size_t>(from)], places[static_cast<std::size_t>(to)],
                  cells * lanes());
    }
  }
}

void Lattice::shift(Meter& meter, int axis, int distance, double cells) const {
  const auto further = [&](int from) { return wrapped(from + distance, extent(axis)); };
  send(meter, axis, further, cells);
  route(meter, axis, further, cells);
}

Cost Lattice::within_nodes(double cells) const {
  Cost cost;
  if (const double others = is_physical() ? layout_->most_ranks_per_host() - 1 : 0; others > 0) {
    cost.over(layout_->widest_local_link()) = {1, others * cells, others, others * cells};
  }
  return cost;
}

Seat::Seat(const Problem& problem, int rank)
    : lattice_(lattice_of(problem)),
      node_(lattice_.node_of(rank)),
      node_subgroup_(lattice_.is_physical() ? host_subgroup(*problem.layout, rank)
                                            : Subgroup{{rank}, 0}) {}

int Seat::rank_along(int axis, int to) const {
  return lattice_.rank_at(node_ + (to - coordinate(axis)) * lattice_.stride(axis), lane());
}

Subgroup Seat::line_subgroup(int axis) const {
  std::vector<int> ranks(static_cast<std::size_t>(lattice_.extent(axis)));
  for (int member = 0; int& rank : ranks) {
    rank = rank_along(axis, member++);
  }
  return {std::move(ranks), coordinate(axis)};
}

Subgroup Seat::lane_subgroup() const {
  std::vector<int> ranks(static_cast<std::size_t>(lattice_.node_count()));
  for (int node = 0; int& rank : ranks) {
    rank = lattice_.rank_at(node++, lane());
  }
  return {std::move(ranks), node_};
}

Subgroup host_subgroup(const Layout& layout, int rank) {
  const std::vector<int>& ranks = layout.ranks_on_host(layout.host_of(rank));
  return {ranks, static_cast<int>(std::ranges::find(ranks, rank) - ranks.begin())};
}

Lattice lattice_of(const Problem& problem) {
  std::optional<Lattice> lattice = Lattice::of(*problem.layout);
  if (!lattice) {
    throw std::logic_error{"a grid algorithm was given hosts that it refuses"};
  }
  return std::move(*lattice);
}

Refusal needs_lattice(const Problem& problem) {
  // The cost would take long to work out, and `hierarchy` wins there anyway.
  if (!has_grid(*problem.layout) && has_both_links(*problem.layout) &&
      problem.rank_count() > 1024) {
    return "on over 1024 ranks that share hosts, needs a mesh or torus, or a hierarchy above it";
  }
  return Lattice::of(*problem.layout) ? Refusal{} : "needs hosts that fill a box of the grid";
}

Refusal needs_full_lanes(const Problem& problem) {
  const Layout& layout = *problem.layout;
  if (has_grid(layout) && layout.most_ranks_per_host() != layout.fewest_ranks_per_host()) {
    return "needs as many ranks on every host of the grid";
  }
  return needs_lattice(problem);
}

}  // namespace tutti
