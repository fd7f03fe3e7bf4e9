#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "schedule/schedule.hpp"

namespace tutti::proofs {

struct StepPlace {
  int rank = -1;
  int step = -1;
};

/// Pairs each receive with the send or publication that it takes.
class Messages {
 public:
  explicit Messages(int rank_count);
  /// Matches all ranks' schedules at once.
  explicit Messages(std::span<const Schedule> schedules);

  /// Takes down the next rank's messages, so that its schedule need not be kept.
  void add(const Schedule& schedule);
  /// After the last `add`. Throws if a message lacks one of its ends.
  void match();

  /// Numbers the steps of all ranks from 0.
  [[nodiscard]] std::size_t number(StepPlace place) const {
    return first_number_[static_cast<std::size_t>(place.rank)] +
           static_cast<std::size_t>(place.step);
  }
  [[nodiscard]] std::size_t step_count() const { return first_number_.back(); }
  /// Its rank is negative if the step is not a receive.
  [[nodiscard]] StepPlace source_of(StepPlace receive) const { return sources_[number(receive)]; }

 private:
  struct End {
    int receiver;
    int channel;
    int ordinal;
    int step;
  };

  void match_from(int sender);

  std::vector<std::size_t> first_number_ = {0};
  /// Both by sender.
  std::vector<std::vector<End>> sent_;
  std::vector<std::vector<End>> awaited_;
  std::vector<StepPlace> sources_;
};

}  // namespace tutti::proofs
