// What a hierarchy runs between hosts. That can be any entry that works between hosts:
// it sees a communicator with one rank on each host, and needs to know nothing more.
#pragma once

#include "algorithms/catalogue.hpp"
#include "algorithms/hierarchy/embed.hpp"

namespace tutti {

/// A hierarchy's parameters, resolved for a problem.
class Across {
 public:
  Across(const Problem& problem, const Parameters& parameters);

  /// The rest may be used only if this is empty.
  [[nodiscard]] Refusal refusal() const { return refusal_; }

  /// How many ranks of each host talk to other hosts, each for its own share of the data.
  [[nodiscard]] int leaders() const { return leaders_; }
  /// Whether the reproducible order's subtrees straddle hosts, which then have several parts to
  /// send. Only entries with `reduce_parts` can carry those.
  [[nodiscard]] bool has_parts() const { return has_parts_; }

  /// For a leader: runs the entry with its fellows, one on each host.
  void cross(Builder& builder, const Subgroup& fellows, StandIn in, StandIn out) const;
  /// For all ranks, once the leaders have crossed.
  static void come_back(Builder& builder);
  /// Of all leaders together, in the hierarchy's cells.
  [[nodiscard]] Cost cost() const;

 private:
  Refusal adopt(const Algorithm& entry, const Parameters& parameters);

  const Problem& outer_;
  int leaders_;
  bool has_parts_;
  Problem problem_;
  const Algorithm* entry_ = nullptr;
  Parameters parameters_;
  Refusal refusal_;
};

/// Adds the entry `hierarchy`, which can run any of the earlier ones between hosts. Beside `across`
/// and `leaders`, it takes their parameters.
void add_hierarchy(Entries& entries, Collective collective, std::string_view description,
                   std::string_view formula, decltype(Algorithm::cost) cost,
                   decltype(Algorithm::build) build);

}  // namespace tutti
