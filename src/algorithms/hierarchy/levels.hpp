#pragma once

#include "algorithms/hierarchy/across.hpp"
#include "algorithms/patterns/pieces.hpp"

namespace tutti {

/// One rank's view of a hierarchy on blocks or prefixes. Each host's ranks form as many *crews* as
/// there are leaders. A crew's first rank leads it, and talks to the leaders of that crew on the
/// other hosts.
class Levels {
 public:
  Levels(Builder& builder, const Problem& problem, const Parameters& parameters);

  [[nodiscard]] int crew_count() const { return across_.leaders(); }
  [[nodiscard]] int own_host() const { return own_host_; }
  /// The ranks of this host.
  [[nodiscard]] const Subgroup& host() const { return host_; }

  /// As members of their host's subgroup.
  [[nodiscard]] Span crew(int number, int host) const;
  [[nodiscard]] int leader(int crew) const { return leader_on(crew, own_host_); }
  [[nodiscard]] int own_crew() const { return own_crew_; }
  [[nodiscard]] bool is_leader() const { return leader(own_crew_) == host_.me(); }

  /// Gives each leader the host's partial result for the cells that `share_of` its crew names.
  /// Returns it, in adjacent cells; no cells elsewhere.
  Slice reduce_on_host(const SliceOf& share_of);
  /// For leaders: runs the entry `across` with their fellows, and comes back.
  void cross(StandIn in, StandIn out);

 private:
  [[nodiscard]] int leader_on(int crew_number, int host) const;
  Slice adjacent(const Slice& cells);

  Builder& builder_;
  const Problem& problem_;
  Across across_;
  int own_host_;
  Subgroup host_;
  int own_crew_ = 0;
};

/// A round within each host in which each leader takes or sends `messages`, of `cells` in all.
Cost cost_on_host(const Layout& layout, int leaders, int messages, double cells);
/// Of `Levels::reduce_on_host`, where each crew's share has `cells`.
Cost cost_of_reducing_on_host(const Problem& problem, int leaders, double cells);

}  // namespace tutti
