// What a hierarchy runs between hosts. That can be any entry of the general, grid and coded
// families: it sees a communicator with one rank on each host, and needs to know nothing more.
#pragma once

#include "algorithms/general/entries.hpp"

namespace tutti {

/// A hierarchy's parameters, resolved for a problem.
class Across {
 public:
  Across(const Problem& problem, const Parameters& parameters);

  /// The rest may be used only if this is empty.
  [[nodiscard]] Refusal refusal() const { return refusal_; }

  /// How many ranks of each host talk to other hosts, each for its own share of the data.
  [[nodiscard]] int leaders() const { return leaders_; }
  [[nodiscard]] std::string_view name() const { return entry_->name; }
  [[nodiscard]] const Parameters& parameters() const { return parameters_; }
  /// Whether the reproducible order's subtrees straddle hosts, which then have several parts to
  /// send. Only `direct` and the trees can carry those, and only by their subgroup-level functions.
  [[nodiscard]] bool has_parts() const { return has_parts_; }

  [[nodiscard]] Schedule schedule(int host) const;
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

/// The entry `hierarchy`. Beside `across` and `leaders`, it takes its inner entries' parameters.
Algorithm hierarchy_entry(Collective collective, std::string_view description,
                          std::string_view formula, decltype(Algorithm::cost) cost,
                          decltype(Algorithm::build) build);

}  // namespace tutti
