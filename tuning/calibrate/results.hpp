// What the races found, and how sure it is.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "heats/ratio.hpp"
#include "report/statistics.hpp"
#include "select/candidates.hpp"

namespace tutti::calibrate {

/// One contender's heats at one size.
struct Contender {
  Pick pick;
  bool is_baseline = false;
  bool is_barred = false;  ///< It must not win, however fast it was.
  Ratio speedup;           ///< Over the baseline.
  Ratio lead;              ///< Over the favourite.

  /// On average, and without often being much slower.
  [[nodiscard]] bool matches_baseline() const;
  /// As well, by more than the noise.
  [[nodiscard]] bool beats_baseline() const;
};

/// All heats at one size. The baseline and the model's favourite run in each of them, since only
/// times of the same heat can be compared.
class Standings {
 public:
  int tunings = 0;

  /// `rounds[i]` are the seconds of `picks[i]`, or empty if it did not run. The first
  /// `baseline_count` are what it takes to beat: the fastest of them counts. The next one that ran
  /// in the first heat is the favourite.
  void record(const std::vector<Pick>& picks, const std::vector<std::vector<double>>& rounds,
              std::size_t baseline_count);
  void set_barred(const Pick& pick, bool is_barred);

  [[nodiscard]] int heats() const { return static_cast<int>(favourites_seconds_.size()); }
  [[nodiscard]] const std::vector<Contender>& entrants() const { return entrants_; }
  /// Null, like all that follow, if there is none.
  [[nodiscard]] const Contender* favourite() const;
  [[nodiscard]] const Contender* find(const Pick& pick) const;
  /// That pick, or else one with its algorithm.
  [[nodiscard]] const Contender* find_like(const Pick& pick) const;
  /// As if it had run in every heat.
  [[nodiscard]] double seconds_of(const Contender& entrant) const;

  /// Those that are surely faster than the favourite, best first, and then the favourite.
  [[nodiscard]] std::vector<const Contender*> leaders() const;
  /// The first of those that beats the baseline.
  [[nodiscard]] const Contender* winner() const;
  /// Those that further heats might well show to be faster than the first leader, likeliest first.
  [[nodiscard]] std::vector<const Contender*> rivals() const;
  /// Whether further heats might well change the verdict on the baseline.
  [[nodiscard]] bool is_close() const;
  /// Whether the times varied so much that the verdict may be far from the truth.
  [[nodiscard]] bool is_too_noisy() const;

 private:
  std::vector<Contender> entrants_;
  std::vector<double> favourites_seconds_;  ///< In each heat.
};

/// The races of one collective, by size.
struct Series {
  Collective collective = Collective::allreduce;
  /// Set for the races of algorithms that serve only this kind of op. Their baseline includes the
  /// best general algorithm. Without it, the races are on float sums and stand for every op.
  std::optional<OpKind> op;
  std::map<std::uint64_t, Standings> races;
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
