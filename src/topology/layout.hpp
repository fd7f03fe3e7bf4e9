#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "topology/grid.hpp"

namespace tutti {

/// What a message between two ranks has to cross.
enum class Link : std::uint8_t { cache, host, network };
inline constexpr std::size_t link_count = 3;

/// Where a rank runs. Any numbers do, as long as they are equal just for ranks that share the host
/// or, within a host, the last-level cache, the NUMA node or the package. Plain bytes, so that
/// ranks can exchange it.
struct Place {
  int host = 0;
  int cache = 0;
  int numa_node = 0;
  int package = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
  friend auto operator<=>(const Place&, const Place&) = default;
};

/// The places of one host's ranks, in rank order. Its caches, NUMA nodes and packages are each
/// numbered from 0, and nest in that order: one that spans several of the next counts as several.
using HostShape = std::vector<Place>;

/// Where the ranks of a communicator lie. It is the same on all of them.
class Layout {
 public:
  /// With a grid, `Place::host` is the host's node in it.
  explicit Layout(const std::vector<Place>& places, Grid grid = {});
  /// Ranks in blocks: the first `ranks_per_host` on host 0, and so on.
  static Layout uniform(int hosts, int ranks_per_host, Grid grid = {});

  [[nodiscard]] int rank_count() const { return static_cast<int>(host_of_.size()); }

  /// Hosts are numbered from 0 in the order of their lowest ranks.
  [[nodiscard]] int host_count() const { return static_cast<int>(hosts_.size()); }
  [[nodiscard]] int host_of(int rank) const { return host_of_[static_cast<std::size_t>(rank)]; }
  [[nodiscard]] const std::vector<int>& ranks_on_host(int host) const {
    return hosts_[static_cast<std::size_t>(host)];
  }
  [[nodiscard]] int index_on_host(int rank) const {
    return index_on_host_[static_cast<std::size_t>(rank)];
  }
  [[nodiscard]] int cache_count() const { return cache_count_; }
  /// The shapes that differ. Most jobs have one or two.
  [[nodiscard]] const std::vector<HostShape>& shapes() const { return shapes_; }
  /// An index into those.
  [[nodiscard]] std::size_t shape_of(int host) const {
    return shape_of_[static_cast<std::size_t>(host)];
  }
  [[nodiscard]] const Place& place_on_host(int rank) const {
    return shapes_[shape_of(host_of(rank))][static_cast<std::size_t>(index_on_host(rank))];
  }
  [[nodiscard]] int most_ranks_per_host() const { return most_ranks_per_host_; }
  [[nodiscard]] int fewest_ranks_per_host() const { return fewest_ranks_per_host_; }
  /// Whether each host's ranks are consecutive.
  [[nodiscard]] bool is_in_blocks() const { return is_in_blocks_; }

  [[nodiscard]] Link link(int rank, int other) const;
  [[nodiscard]] Link widest_link() const;
  /// The widest link within any one host.
  [[nodiscard]] Link widest_local_link() const {
    return cache_count() > host_count() ? Link::host : Link::cache;
  }

  /// The whole job's network, of which this communicator may cover only a part.
  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] int node_of(int host) const { return nodes_[static_cast<std::size_t>(host)]; }

  /// The same hosts on the same grid, with one rank each.
  [[nodiscard]] const Layout& leaders() const { return leaders_ ? *leaders_ : *this; }
  /// The same ranks on the same hosts, wherever in them they happen to be bound.
  [[nodiscard]] const Layout& unbound() const { return unbound_ ? *unbound_ : *this; }

 private:
  void find_shapes(const std::vector<Place>& places);

  std::shared_ptr<const Layout> leaders_;
  std::shared_ptr<const Layout> unbound_;
  std::vector<int> host_of_;
  std::vector<int> index_on_host_;
  std::vector<std::vector<int>> hosts_;
  std::vector<HostShape> shapes_;
  std::vector<std::size_t> shape_of_;
  std::vector<int> nodes_;
  Grid grid_;
  int cache_count_ = 0;
  int most_ranks_per_host_ = 0;
  int fewest_ranks_per_host_ = 0;
  bool is_in_blocks_ = true;
};

}  // namespace tutti
