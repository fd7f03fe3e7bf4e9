// Checks a catalogue entry on many problems.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "check/check.hpp"

namespace tutti {

struct Failure {
  std::string circumstances;  ///< Such as "6 ranks, one cache, root 5, radix=3".
  Fault fault;
};

struct SweepResult {
  long cases = 0;
  /// Left out, as all their ranks' schedules together would not fit in memory.
  long oversized_cases = 0;
  int most_ranks = 0;  ///< In a case that was checked.
  std::vector<Failure> failures;
};

/// Tries the scenes of scenes.hpp, each with the entry's variants and with several kinds of op and
/// roots. With few ranks it also tries the parameter values that only a user would force.
SweepResult sweep(const Algorithm& algorithm, int most_ranks,
                  const std::function<void(int ranks)>& on_rank_count = {});

}  // namespace tutti
