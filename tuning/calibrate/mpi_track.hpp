// Runs heats on MPI_COMM_WORLD. Rank 0 alone decides what to race and tells the others, so that no
// clock or rounding can split the ranks.
#pragma once

#include "calibrate/campaign.hpp"

namespace tutti::calibrate {

/// For rank 0. It shows progress on stderr.
class MpiTrack : public Track {
 public:
  MpiTrack(double start_seconds, double budget_seconds)
      : start_seconds_(start_seconds), budget_seconds_(budget_seconds) {}

  std::vector<std::vector<double>> run(const Heat& heat) override;
  [[nodiscard]] double seconds_left() const override;

  /// Whether results were checked, and none was wrong.
  [[nodiscard]] bool has_proved_right() const { return heats_ > 0 && !has_seen_fault_; }

  /// Lets `follow_heats` return.
  static void finish();

 private:
  void show_progress(const Heat& heat);

  double start_seconds_;
  double budget_seconds_;
  int heats_ = 0;
  bool has_seen_fault_ = false;
  double next_progress_seconds_ = 0;
};

/// For the other ranks.
void follow_heats();

}  // namespace tutti::calibrate
