// How long a heat will take, and whether that is too long.
#pragma once

#include <vector>

#include "calibrate/campaign.hpp"

namespace tutti::calibrate {

class Budget {
 public:
  Budget(const Setting& setting, double total_seconds);

  /// Sets the heat's rounds; false if even the fewest would take more than its share of the time.
  bool plan(Heat& heat, const Series& series, bool is_main, double seconds_left) const;

  /// How many times longer than the quickest races a turn in this one takes.
  [[nodiscard]] double slowness(const Standings& race) const;

  /// Corrects later estimates by what a heat really took.
  void learn(const Heat& heat, const std::vector<std::vector<double>>& rounds, double seconds);

 private:
  [[nodiscard]] double call_seconds(const Series& series, std::uint64_t bytes,
                                    const Pick& pick) const;

  const Setting& setting_;
  double total_seconds_;
  double round_seconds_;
  /// What a contender's turn takes beyond its timed calls: barriers, forcing and new inputs.
  double turn_overhead_seconds_;
};

}  // namespace tutti::calibrate
