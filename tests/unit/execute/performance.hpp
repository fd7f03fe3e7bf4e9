// One rank's part in an exercise: its buffers, its arguments and the check of its result.
#pragma once

#include "cluster.hpp"
#include "exercise.hpp"
#include "runtime/team/flight.hpp"

namespace tutti::test {

class Performance {
 public:
  /// It forces on the team what the exercise does, and fills the buffers for round 0.
  Performance(const Exercise& exercise, Team& team);
  Performance(const Performance&) = delete;
  Performance& operator=(const Performance&) = delete;

  /// For a blocking call.
  const BoundCall& bind();
  /// For any other. It then spoils the arguments, as the call must not need them any more.
  void bind(Flight& flight);
  void fill(std::uint32_t round);
  /// Expects the input to be intact, and writes the result.
  void act_as_native();
  /// Expects the outcome and the values that MPI promises, with nothing written around them.
  void check(Outcome outcome) const;

 private:
  /// Blocks laid end to end, at an odd address between guards.
  struct Blocks {
    std::vector<int> counts;
    std::vector<int> displacements;
    std::vector<Handle> types;
    std::vector<Word> words;
    std::vector<std::size_t> starts;  ///< In `words`.
    std::size_t stride = 1;           ///< In words, from one element to the next.

    Data lay_out(const Exercise& exercise, Handle type, std::size_t guard_words);
    Word& at(std::size_t block, std::size_t index) { return words[starts[block] + index * stride]; }
  };

  [[nodiscard]] FakeHandles& handles() const;
  [[nodiscard]] std::size_t room_for(Exercise::Source source) const;
  void free_own_type();
  [[noreturn]] void fail(std::string_view what) const;

  Exercise exercise_;
  Team& team_;
  std::vector<Exercise::Source> sources_;
  Arguments arguments_;
  Blocks input_;
  Blocks output_;
  std::vector<Word> expected_input_;
  std::vector<Word> expected_output_;
  Outcome expected_outcome_ = Outcome::done;
};

/// A blocking call that Tutti serves, checked. The result lasts until the team's next call, but its
/// buffers are gone.
const BoundCall& perform(const Exercise& exercise, Team& team);

/// A non-blocking call that Tutti serves, ready to be started.
class CheckedFlight {
 public:
  CheckedFlight(const Exercise& exercise, Team& team);
  void finish();

  Flight flight;

 private:
  Performance performance_;
};

}  // namespace tutti::test
