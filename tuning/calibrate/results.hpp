// What the races found, and how sure it is.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "report/statistics.hpp"
#include "select/candidates.hpp"

namespace tutti::calibrate {

/// One contender's rounds at one size.
struct Entrant {
  Pick pick;
  std::vector<double> seconds;
  std::vector<double> speedups;  ///< Over the baseline in the same round, so that drift cancels.
  bool is_baseline = false;

  [[nodiscard]] double speedup() const { return median_of(speedups); }
  /// Bounds on the median speed-up that each hold about nine times in ten, whatever the noise.
  [[nodiscard]] double least_speedup() const;
  [[nodiscard]] double most_speedup() const;
  /// By more than the noise.
  [[nodiscard]] bool beats_baseline() const;
};

/// All heats at one size.
struct Race {
  std::vector<Entrant> entrants;  ///< The model's favourite comes first among Tutti's.
  int heats = 0;
  int tunings = 0;

  /// `rounds[i]` are the seconds of `picks[i]`, or empty if it did not run. The first
  /// `baseline_count` are what it takes to beat: the fastest of them counts.
  void record(const std::vector<Pick>& picks, const std::vector<std::vector<double>>& rounds,
              std::size_t baseline_count);

  [[nodiscard]] const Entrant* find(const Pick& pick) const;
  /// That pick, or else the fastest with its algorithm; null if the algorithm did not race.
  [[nodiscard]] const Entrant* find_like(const Pick& pick) const;
  /// The challengers, best first. A later one must lead by a margin to pass an earlier one.
  [[nodiscard]] std::vector<const Entrant*> order() const;
  /// The best that beats the baseline; null if none does.
  [[nodiscard]] const Entrant* winner() const;
  /// Whether more rounds might well change the winner.
  [[nodiscard]] bool is_close() const;
};

/// The races of one collective, by size.
struct Series {
  Collective collective = Collective::allreduce;
  /// Set for the races of algorithms that serve only this kind of op. Their baseline includes the
  /// best general algorithm. Without it, the races are on float sums and stand for every op.
  std::optional<OpKind> op;
  std::map<std::uint64_t, Race> races;
};

/// The job that is being calibrated, and the model of it.
struct Setting {
  const Layout* layout = nullptr;
  Circumstances circumstances;
  bool has_shared_memory = true;

  [[nodiscard]] Problem problem(const Series& series, std::uint64_t bytes) const;
  [[nodiscard]] Appraiser appraiser(const Series& series, std::uint64_t bytes) const {
    return {problem(series, bytes), circumstances};
  }
};

}  // namespace tutti::calibrate
