// Spends a time budget on races, the most useful first.
#pragma once

#include <string_view>
#include <vector>

#include "calibrate/results.hpp"

namespace tutti::calibrate {

/// Contenders that take turns at one call.
struct Heat {
  Collective collective = Collective::allreduce;
  OpKind op = OpKind::float_sum;
  bool is_narrow = false;  ///< The integers are small, rather than of full width.
  std::uint64_t bytes = 0;
  int rounds = 0;
  double round_seconds = 0;
  std::vector<Pick> picks;  ///< The host MPI is first.
};

/// Where heats are run.
class Track {
 public:
  virtual ~Track() = default;
  /// For each pick, a call's seconds in each round; none if it could not run.
  virtual std::vector<std::vector<double>> run(const Heat& heat) = 0;
  [[nodiscard]] virtual double seconds_left() const = 0;
};

/// Starts no heat that it does not expect to end in time. Series with an op come first.
std::vector<Series> run_campaign(const Setting& setting, Track& track);

}  // namespace tutti::calibrate
