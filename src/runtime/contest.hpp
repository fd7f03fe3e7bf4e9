#pragma once

#include <functional>
#include <map>

#include "runtime/ballot.hpp"
#include "runtime/race.hpp"
#include "runtime/request.hpp"
#include "runtime/stopwatch.hpp"

namespace tutti {

/// A team's race for some of its calls: who enters, how their calls are run, and how the
/// ranks come to one verdict.
class Contest : public std::enable_shared_from_this<Contest> {
 public:
  /// From here on, a sender waits for its receiver under any MPI, and a loan can pay.
  static constexpr std::size_t rendezvous_bytes = (64 << 10) + 1;

  enum class Kind : std::uint8_t {
    /// One decision's calls, which hold their ranks up anyway. The verdict follows each duel.
    waiting,
    /// One decision's short reductions, which a rank may leave early. The only rival is the native
    /// MPI, since another algorithm might wait where that does not. The verdict is by ballot.
    early,
    /// The same for all of a collective's calls, as its ranks may differ in their sizes. Ballots
    /// between the duels find out when the mean size has changed.
    any_size,
    /// Those of them in which this rank sends much, of one decision and octave. It chooses alone,
    /// among ways of copying that no receiver needs to know of.
    sender,
    /// As `any_size`, for non-blocking calls. A start may wait for nobody however far ahead it is,
    /// so the ballots are held at a later blocking call in which the ranks meet anyway.
    in_flight,
  };
  /// Of the contest that a call has to ask, among its team's; none if it has none.
  static std::optional<std::size_t> place_of(const Team& team, const PlannedCall& planned,
                                             CallForm form);
  /// Of a contest for that decision's calls alone.
  static std::size_t place_of(const Decision& decision) {
    return 3 * names_per_form + decision.number;
  }
  static Kind kind_of(const PlannedCall& planned, CallForm form);

  /// One that is never run.
  Contest() = default;
  Contest(const Team& team, const PlannedCall& planned, Kind kind);

  /// Counts a call and returns true if it is to run as planned. If not, it is for `run` or `start`.
  bool count_if_plain(const Call& call) {
    bytes_in_period_ += call.bytes;
    return call.bytes < plain_bytes_ && race_.count_if_plain();
  }
  /// The last of Tutti's own entrants to win on all ranks, for calls of any form; null if none has.
  [[nodiscard]] const Decision* winner() const { return winner_; }

  struct Result {
    Outcome outcome;
    const Decision* decision;
  };
  /// If the outcome is native, it has made the native call.
  Result run(Team& team, const PlannedCall& planned, const std::function<void()>& call_native);

  struct Start {
    bool is_native = false;
    std::optional<Stopwatch::Lap> lap;
  };
  /// Counts a non-blocking call, which the caller starts. It may void the team's plans.
  Start start(Team& team, const PlannedCall& planned);
  /// Collective: holds the ballot that was asked of the team, if this contest did so.
  void meet(Team& team);

  /// For a call that this rank does not make, though the others may get through it.
  void refuse(Team& team, const PlannedCall& planned);
  /// For the team's call after that sequence number, once it is clear that this rank leaves it out.
  void count_if_refused(std::uint64_t sequence);

  /// Against the native MPI, or below 0 a loss; none unless that has been timed.
  [[nodiscard]] std::optional<double> saved_seconds() const;
  /// What a table would have saved on top, had it named the fastest from the first call.
  [[nodiscard]] double forgone_seconds() const;
  /// That table's rule; none unless there was a duel on which the ranks agreed.
  [[nodiscard]] std::optional<Rule> rule() const;

 private:
  [[nodiscard]] bool has_all_sizes() const {
    return kind_ == Kind::any_size || kind_ == Kind::in_flight;
  }
  [[nodiscard]] bool has_ballots() const { return kind_ == Kind::early || has_all_sizes(); }
  [[nodiscard]] std::int64_t work_of(const Call& call) const;
  void prepare(Team& team, const PlannedCall& planned);
  void call_entrants(Team& team, const PlannedCall& planned);
  const PlannedCall& entrants_call(const Team& team, std::size_t entrant,
                                   const PlannedCall& planned);
  Contest* senders_contest(const Team& team, const PlannedCall& planned);
  Result run_by(std::size_t entrant, Team& team, const PlannedCall& planned,
                const std::function<void()>& call_native);
  void end_duel(Team& team, Collective collective);
  void resume(Team& team);
  void step_ballot(Team& team, const PlannedCall& planned);
  std::vector<std::int64_t> open_ballot();
  void close_ballot(Team& team, std::span<const std::int64_t> sums);
  [[nodiscard]] std::size_t fastest() const;

  /// Shorter calls can be left to the caller, as their planned calls hold the champion's decision.
  std::size_t plain_bytes_ = SIZE_MAX;
  std::uint64_t bytes_in_period_ = 0;  ///< Since the last ballot was opened.
  Race race_;
  const Decision* winner_ = nullptr;
  Kind kind_ = Kind::waiting;
  std::shared_ptr<Planner> planner_;  ///< Which owns the entrants' decisions.
  std::vector<PlannedCall> entrants_;
  std::optional<std::size_t> native_;
  std::optional<Scope> scope_;
  /// For a whole duel: if it were freed after each call, the native MPI's scratch would go with it.
  std::vector<std::byte> kept_input_;
  /// By decision and octave.
  std::map<std::pair<const Decision*, int>, std::unique_ptr<Contest>> senders_;

  std::unique_ptr<Ballot> ballot_;
  Stopwatch stopwatch_;
  bool awaits_meeting_ = false;
  bool vetoes_native_ = false;
  std::int64_t period_start_ = 0;
  std::int64_t calls_in_period_ = 0;  ///< In the one that the open ballot is about.
  /// The team's sequence number when this rank last refused a call.
  std::optional<std::uint64_t> refused_at_;
  // A phase lasts while the calls' mean size stays much the same.
  double work_in_phase_ = 0;
  std::optional<double> saved_in_past_phases_;
};

}  // namespace tutti
