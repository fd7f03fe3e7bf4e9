// What ranks measure for a report. Profiles merge along a tree, and rank 0 draws the conclusions.
#pragma once

#include <map>

#include "report/gain.hpp"
#include "report/run_report.hpp"

namespace tutti {

struct Profile {
  struct Key {
    std::string call;
    std::vector<std::pair<std::string, std::uint64_t>> frames;  ///< Modules and offsets.

    // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
    friend auto operator<=>(const Key&, const Key&) = default;
  };
  /// How many ranks meet in a call (1 if that is not known), and a number for its range of sizes.
  using Likeness = std::pair<int, std::uint32_t>;
  /// Of calls that would all take alike long if no rank had to wait.
  struct Durations {
    struct Bin {
      std::uint64_t count = 0;
      double seconds = 0;

      [[nodiscard]] double mean() const { return seconds / static_cast<double>(count); }
    };
    std::map<int, Bin> by_logarithm;

    /// So many calls of like duration, which took that long together.
    void add(std::uint64_t count, double seconds);
  };
  /// Sums over the ranks that have called there, unless named otherwise.
  struct Site {
    int ranks = 0;
    std::uint64_t count = 0;
    double seconds = 0;
    double least_seconds = 0;
    double collective_seconds = 0;
    double computing_seconds = 0;  ///< Between the last call that could wait and this one.
    double most_computing_seconds = 0;
    int busiest_rank = 0;                     ///< Which has that most.
    std::map<Likeness, Durations> durations;  ///< Of calls in which all ranks meet.
  };

  RunReport report;  ///< Its rows, notes and times.
  std::map<Key, Site> sites;
  std::vector<double> computing_seconds;  ///< By rank.
  // Means over the ranks.
  Gain gain;
  double overhead_seconds = 0;
  bool is_standing_aside = false;

  /// Adds the ranks that follow these. It drops the cheapest sites, beyond a few hundred.
  void merge(const Profile& later);
};

/// For a rank of the same job.
std::string to_bytes(const Profile& profile);
Profile profile_from_bytes(std::string_view bytes);

/// The report, but for its frames' lines and its late ranks' hosts.
RunReport conclude(const Profile& profile);

}  // namespace tutti
