#pragma once

#include <map>

#include "runtime/prepare/planner.hpp"
#include "runtime/tune/findings.hpp"
#include "runtime/tune/race.hpp"

namespace tutti {

/// A team's races: which calls share one, who enters it, and what its runner means for a call.
class Tuner {
 public:
  /// Both outlive it.
  Tuner(Planner& planner, Findings& findings) : planner_(planner), findings_(findings) {}
  Tuner(const Tuner&) = delete;
  Tuner& operator=(const Tuner&) = delete;
  ~Tuner();

  /// Null if such calls are not raced. All ranks get the same race for a call, whatever they have
  /// asked before. With `vetoes_native`, this rank knows that the native MPI must not enter.
  std::shared_ptr<Race> race_for(const Demand& demand, const Decision& decision, const Call& call,
                                 bool vetoes_native);
  /// How an entrant runs the calls that have this decision.
  const Decision& decision_of(const Entrant& entrant, const Demand& demand,
                              const Decision& decision);

  /// For the races that await a vote.
  void propose(Vote& vote, std::int64_t last_vote_nanoseconds);
  /// True if a race's runner has changed.
  bool conclude(Vote& vote);

 private:
  /// The calls of one race. Ranks may differ in the sizes of some collectives, and so in their
  /// decisions. One race then has all sizes.
  struct Kind {
    Demand demand;
    std::uint64_t most_bytes;

    // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
    friend auto operator<=>(const Kind&, const Kind&) = default;
  };
  struct Entry {
    std::shared_ptr<Race> race;
    const Decision* decision;  ///< Null if the race has all sizes.
    bool is_by_model;
    bool vetoes_native = false;     ///< This rank does.
    bool is_native_barred = false;  ///< All ranks know that one does.
    std::optional<Findings::Ticket> ticket;
  };

  [[nodiscard]] const Settings& settings() const { return planner_.job().agreed.settings; }
  [[nodiscard]] Race::Rules rules_for(const Demand& demand) const;
  std::vector<Entrant> list_rivals(const Demand& demand, Entry& entry);

  Planner& planner_;
  Findings& findings_;
  std::map<Kind, Entry> races_;  ///< So all ranks have them in one order.
};

}  // namespace tutti
