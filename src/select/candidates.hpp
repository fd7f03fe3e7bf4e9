// The model's view of the catalogue, for the selector, `tutti explain` and the calibration.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "select/selector.hpp"

namespace tutti {

struct Candidate {
  Pick pick;        ///< With complete parameters, unless it is refused.
  Refusal refusal;  ///< Empty if it can serve.
  /// Predicted. Candidates are compared as integers, so that no last bit can split the ranks.
  std::int64_t picoseconds = 0;
  /// It lacks a property that the call should have, so the model takes it only if all do.
  bool is_last_resort = false;
  /// All candidates that have this give the same bits.
  bool has_usual_bits = false;
  /// Its rounds, messages and volume. Candidates that agree in them hardly differ.
  std::array<double, 3> outline{};

  [[nodiscard]] bool can_serve() const { return refusal.empty(); }
  [[nodiscard]] double seconds() const { return static_cast<double>(picoseconds) * 1e-12; }
};

/// Faster, with last resorts and then refused ones last. An exchange wins a tie.
bool is_better(const Candidate& left, const Candidate& right);

/// The largest size that an algorithm serves, if it serves the least of `sizes` but not the most.
std::optional<std::uint64_t> limit_within(Range sizes, const Pick& pick, Problem problem);

/// Prices the catalogue for one problem, whose layout must outlive it.
class Appraiser {
 public:
  Appraiser(const Problem& problem, const Circumstances& circumstances);

  /// Every variant of an algorithm that agrees with the parameters given. Never empty.
  [[nodiscard]] std::vector<Candidate> variants(const Pick& pick) const;
  /// The fastest of those, or a refused one if none can serve.
  [[nodiscard]] Candidate best(const Pick& pick) const;
  /// Each algorithm's best variant: fastest first, ties in catalogue order, refused ones last.
  [[nodiscard]] std::vector<Candidate> ranking() const;

 private:
  [[nodiscard]] Candidate appraise(const Algorithm& algorithm, const Parameters& parameters) const;

  Problem problem_;
  Machine machine_;
  Machine steady_machine_;  ///< The same in every run.
  Table::Postal postal_;
  bool can_read_peers_;
  CostBook* costs_;
};

}  // namespace tutti
