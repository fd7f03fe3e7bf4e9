#pragma once

#include <cmath>

namespace tutti {

/// What races have shown of Tutti's collectives against the native MPI's.
struct Gain {
  double seconds = 0;           ///< Below 0 for a loss.
  double doubt_seconds = 0;     ///< How far the trials' spread lets it be off.
  double compared_seconds = 0;  ///< The time of the calls that it is about; 0 if there are none.

  /// Adds another race's, whose errors are its own.
  void add_independent(const Gain& other) {
    seconds += other.seconds;
    doubt_seconds = std::hypot(doubt_seconds, other.doubt_seconds);
    compared_seconds += other.compared_seconds;
  }
};

}  // namespace tutti
