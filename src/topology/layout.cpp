#include "topology/layout.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace tutti {
namespace {

/// Puts `rank` into the group that `key` names, and returns that group's number.
template <typename Key>
int join_group(std::map<Key, int>& numbers, std::vector<std::vector<int>>& groups, const Key& key,
               int rank) {
  const auto [entry, is_new] = numbers.try_emplace(key, static_cast<int>(groups.size()));
  if (is_new) {
    groups.emplace_back();
  }
  groups[static_cast<std::size_t>(entry->second)].push_back(rank);
  return entry->second;
}

}  // namespace

Layout::Layout(const std::vector<Place>& places, Grid grid) : grid_(std::move(grid)) {
  std::map<int, int> host_numbers;
  std::map<std::pair<int, int>, int> cache_numbers;
  for (const Place& place : places) {
    const int rank = rank_count();
    host_of_.push_back(join_group(host_numbers, hosts_, place.host, rank));
    cache_of_.push_back(join_group(cache_numbers, caches_, {place.host, place.cache}, rank));
    nodes_.resize(hosts_.size(), place.host);
  }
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
  return cache_of(rank) == cache_of(other) ? Link::cache : Link::host;
}

Link Layout::widest_link() const { return host_count() > 1 ? Link::network : widest_local_link(); }

}  // namespace tutti
