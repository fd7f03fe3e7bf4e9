#pragma once

namespace tutti {

/// What a job has measured of the network between its hosts. All ranks have the same figures.
struct TimedNetwork {
  double ts = 0;   ///< Seconds for a short message to arrive.
  double gap = 0;  ///< Seconds that each further one costs its sender.
  double tw = 0;   ///< Seconds a byte.
  /// Whether a long message is faster whole, by rendezvous, than in eager pieces.
  bool favours_rendezvous = false;
};

}  // namespace tutti
