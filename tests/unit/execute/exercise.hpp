// One collective call on 32-bit integers, whose result every rank can work out by itself.
#pragma once

#include <random>

#include "cluster.hpp"

namespace tutti::test {

struct Exercise {
  Collective collective = Collective::allreduce;
  std::size_t words = 1;  ///< Of the vector, or of the largest block.
  int root = 0;
  Op op = Op::sum;  ///< Or `max`.
  std::uint32_t salt = 0;
  bool is_in_place = false;
  /// How much more room than it is sent this rank offers for each block; it keeps at least a word.
  std::int64_t spare_words = 0;
  Pick forced;  ///< With no algorithm, the team chooses.

  [[nodiscard]] std::string describe() const;
};

/// In any variant, at a size and pace that reach the corners. None if it cannot serve the team.
std::optional<Exercise> random_exercise(std::mt19937& random, const Algorithm& algorithm,
                                        const Team& team, int most_word_bits);

/// A rank's buffers and planned call for an exercise.
class Performance {
 public:
  Performance(const Exercise& exercise, Team& team);
  Performance(const Performance&) = delete;
  Performance& operator=(const Performance&) = delete;

  /// Through the engine, without waiting.
  Request& start();
  /// Expects the outcome and the values that MPI promises, with nothing written around them.
  void check(Outcome outcome) const;
  void finish();

  PlannedCall planned;

 private:
  /// Blocks laid end to end, at an odd address between guards.
  struct Blocks {
    std::vector<std::size_t> sizes;
    std::vector<std::int64_t> offsets;
    std::vector<std::uint32_t> words;

    UserBuffer lay_out(std::size_t guard_words, bool is_uneven);
  };

  Exercise exercise_;
  Team& team_;
  std::shared_ptr<Planner> planner_;
  Blocks input_;
  Blocks output_;
  std::vector<std::uint32_t> expected_input_;
  std::vector<std::uint32_t> expected_output_;
  Outcome expected_outcome_ = Outcome::done;
  std::optional<Request> request_;
};

/// A blocking call, checked.
void perform(const Exercise& exercise, Team& team);

}  // namespace tutti::test
