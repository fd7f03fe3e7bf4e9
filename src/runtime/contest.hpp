#pragma once

#include <functional>

#include "runtime/race.hpp"
#include "runtime/request.hpp"

namespace tutti {

/// A team's race for one of its planner's decisions: who enters, and how their calls are run.
class Contest : public std::enable_shared_from_this<Contest> {
 public:
  /// From here on, a sender waits for its receiver under any MPI, and a loan can pay.
  static constexpr std::size_t rendezvous_bytes = (64 << 10) + 1;

  /// One that is never run.
  Contest() = default;
  Contest(const Team& team, const PlannedCall& planned);

  /// Tells a call's contest from the team's others for the same decision; none if it has none.
  static std::optional<int> class_of(const Team& team, const PlannedCall& planned);

  struct Result {
    Outcome outcome;
    const Decision* decision;  ///< If that is native, it has made the native call.
  };
  /// For a blocking call that `race` has not taken for plain.
  Result run(Team& team, const PlannedCall& planned, const std::function<void()>& call_native);

  /// Against the native MPI, or below 0 a loss; none unless that has been timed.
  [[nodiscard]] std::optional<double> saved_seconds() const;
  /// What a table would have saved on top, had it named the fastest from the first call.
  [[nodiscard]] double forgone_seconds() const;
  /// That table's rule; none unless there was a duel among ranks that share the size.
  [[nodiscard]] std::optional<Rule> rule() const;

  Race race;

 private:
  void call_entrants(Team& team, const PlannedCall& planned);
  const PlannedCall& entrants_call(const Team& team, std::size_t entrant,
                                   const PlannedCall& planned);
  void end_duel(Team& team, const PlannedCall& planned);
  [[nodiscard]] std::size_t fastest() const;

  std::shared_ptr<Planner> planner_;  ///< Which owns the entrants' decisions.
  std::vector<PlannedCall> entrants_;
  std::optional<std::size_t> native_;
  std::optional<Scope> scope_;
};

}  // namespace tutti
