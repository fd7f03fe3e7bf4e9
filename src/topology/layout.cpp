#include "topology/layout.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace tutti {
namespace {

/// Numbers keys from 0, in the order in which they first appear.
template <typename Key>
int number_of(std::map<Key, int>& numbers, const Key& key) {
  return numbers.try_emplace(key, static_cast<int>(numbers.size())).first->second;
}

}  // namespace

Layout::Layout(const std::vector<Place>& places, Grid grid) : grid_(std::move(grid)) {
  std::map<int, int> host_numbers;
  for (const Place& place : places) {
    const int host = number_of(host_numbers, place.host);
    hosts_.resize(host_numbers.size());
    nodes_.resize(hosts_.size(), place.host);
    std::vector<int>& ranks = hosts_[static_cast<std::size_t>(host)];
    index_on_host_.push_back(static_cast<int>(ranks.size()));
    ranks.push_back(rank_count());
    host_of_.push_back(host);
  }
  find_shapes(places);
  is_in_blocks_ = std::ranges::is_sorted(host_of_);
  fewest_ranks_per_host_ = rank_count();
  for (const std::vector<int>& ranks : hosts_) {
    most_ranks_per_host_ = std::max(most_ranks_per_host_, static_cast<int>(ranks.size()));
    fewest_ranks_per_host_ = std::min(fewest_ranks_per_host_, static_cast<int>(ranks.size()));
  }
  if (most_ranks_per_host_ > 1) {
    std::vector<Place> one_a_host;
    one_a_host.reserve(nodes_.size());
    for (const int node : nodes_) {
      one_a_host.push_back({.host = node});
    }
    leaders_ = std::make_shared<const Layout>(one_a_host, grid_);
  }
  if (cache_count() > host_count()) {
    std::vector<Place> anywhere = places;
    for (Place& place : anywhere) {
      place = {.host = place.host};
    }
    unbound_ = std::make_shared<const Layout>(anywhere, grid_);
  }
}

void Layout::find_shapes(const std::vector<Place>& places) {
  std::map<HostShape, int> shape_numbers;
  for (const std::vector<int>& ranks : hosts_) {
    std::map<int, int> packages;
    std::map<std::pair<int, int>, int> numa_nodes;
    std::map<std::pair<int, int>, int> caches;
    HostShape shape;
    for (const int rank : ranks) {
      const Place& place = places[static_cast<std::size_t>(rank)];
      const int package = number_of(packages, place.package);
      const int numa_node = number_of(numa_nodes, {package, place.numa_node});
      shape.push_back({0, number_of(caches, {numa_node, place.cache}), numa_node, package});
    }
    cache_count_ += static_cast<int>(caches.size());
    shape_of_.push_back(static_cast<std::size_t>(number_of(shape_numbers, shape)));
    if (shape_of_.back() == shapes_.size()) {
      shapes_.push_back(std::move(shape));
    }
  }
}

Layout Layout::uniform(int hosts, int ranks_per_host, Grid grid) {
  std::vector<Place> places;
  for (int host = 0; host < hosts; ++host) {
    places.insert(places.end(), static_cast<std::size_t>(ranks_per_host), {.host = host});
  }
  return Layout{places, std::move(grid)};
}

Link Layout::link(int rank, int other) const {
  if (host_of(rank) != host_of(other)) {
    return Link::network;
  }
  return place_on_host(rank).cache == place_on_host(other).cache ? Link::cache : Link::host;
}

Link Layout::widest_link() const { return host_count() > 1 ? Link::network : widest_local_link(); }

}  // namespace tutti
