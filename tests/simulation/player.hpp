#pragma once

#include <map>

#include "eager_mpi.hpp"
#include "performance.hpp"
#include "process.hpp"

namespace tutti::test {

/// What the ranks have done in one step.
struct Tally {
  /// What they must agree on after it.
  struct State {
    std::uint64_t count;
    std::uint64_t hash_of_calls;
    std::uint64_t epoch;
    int native_calls;

    friend bool operator==(const State&, const State&) = default;
  };

  std::optional<State> first;
  RankSet returned = 0;
  std::map<std::uint32_t, RankSet> begun_natively;  ///< By round.
};

/// How often the mechanisms have come into play.
struct Totals {
  std::uint64_t calls = 0;
  std::uint64_t calls_with_slots = 0;
  std::uint64_t native_calls = 0;
  std::uint64_t new_epochs = 0;
};

/// One thread of one rank. It runs its program as the MPI back end would, and checks each call.
class Player {
 public:
  /// `tallies` is by step, and shared with the same thread of the other ranks.
  Player(const Scenario& scenario, Scheduler& scheduler, Process& process, std::size_t thread,
         std::vector<Tally>& tallies, Totals& totals);

  void play();
  /// For the story of a failure.
  [[nodiscard]] std::string whereabouts() const;

 private:
  /// A non-blocking or persistent call.
  struct OpenCall {
    std::shared_ptr<Team> team;  ///< The program may free it meanwhile.
    std::unique_ptr<Performance> performance;
    std::unique_ptr<Flight> flight;
    bool is_served = false;
    std::uint32_t round = 0;
  };

  void take_step(const Step& step);
  void make_team(const Step& step);
  void call(const Step& step, const std::shared_ptr<Team>& team);
  int run_blocking(const Exercise& exercise, Team& team);
  int open(const Exercise& exercise, const std::shared_ptr<Team>& team);
  void start(std::size_t step, OpenCall& call);
  void complete(std::size_t step, OpenCall& call);
  void compare_with_others(const Team& team, int native_calls);

  // The stand-in for the native MPI's collectives.
  void begin_natively(std::size_t step, std::uint32_t round, const Team& team);
  [[nodiscard]] std::function<bool()> native_end(std::size_t step, std::uint32_t round,
                                                 const Team& team) const;
  void run_natively(const Team& team);

  // In quirks.cpp: what a rank may do by itself, and the others must not notice.
  bool has_quirk(int rarity = 1) { return dice_.one_in(rarity * scenario_.steps_per_quirk); }
  void misbehave(Team& team);
  Exercise own_version_of(const Step& step);

  const Scenario& scenario_;
  Scheduler& scheduler_;
  Dice& dice_;
  Process& process_;
  std::size_t thread_;
  const Program& program_;
  std::vector<Tally>& tallies_;
  Totals& totals_;
  std::size_t step_ = 0;
  bool is_holding_back_ = false;
  std::array<std::shared_ptr<Team>, Scenario::teams_per_thread> teams_;
  std::map<std::size_t, OpenCall> open_calls_;  ///< By the step that made them.
  std::vector<std::unique_ptr<Flight>> spare_flights_;
};

}  // namespace tutti::test
