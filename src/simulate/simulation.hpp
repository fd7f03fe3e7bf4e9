// Runs the catalogue's schedules on a simulated network, with one rank on each host.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "select/candidates.hpp"
#include "simulate/bounds.hpp"
#include "simulate/script.hpp"

namespace tutti::simulate {

inline constexpr int most_hosts = 4096;
inline constexpr long usual_most_messages = 1000000;

struct Outcome {
  Pick pick;  ///< With complete parameters. It has no algorithm for the computing switch.
  double predicted = 0;
  std::optional<double> simulated;  ///< None if it has too many messages.
};

class Simulation {
 public:
  /// The layout, which has two hosts or more, and the table must outlive it. Rank 0 is the root,
  /// and every block of a v-form has `problem.bytes`.
  Simulation(const Problem& problem, const Table& table, long most_messages = usual_most_messages);

  /// What the library would choose with this table.
  [[nodiscard]] Choice choice() const;
  /// Every variant of every algorithm that can serve.
  [[nodiscard]] std::vector<Pick> candidates() const;
  /// Those that agree with the parameters given, the model's best first. Throws an InputError if
  /// none can serve.
  [[nodiscard]] std::vector<Pick> candidates(const Pick& wanted) const;

  /// Takes picks with complete parameters, and an empty one for the computing switch.
  [[nodiscard]] std::vector<Outcome> run(
      const std::vector<Pick>& picks, const std::function<void(std::size_t)>& on_start = {}) const;

  [[nodiscard]] Timing timing() const { return Timing{machine_}; }
  [[nodiscard]] double bound(Switch kind = Switch::plain) const {
    return least_seconds(problem_, timing(), kind);
  }

 private:
  [[nodiscard]] Recipe recipe_of(const Pick& pick) const;

  Problem problem_;
  Problem as_selector_sees_it_;
  Circumstances circumstances_;
  Machine machine_;
  long most_messages_;
};

}  // namespace tutti::simulate
