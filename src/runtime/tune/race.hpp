// A race finds the fastest way to run one kind of call, by timing the program's own calls.
//
// The champion takes the calls, and a few of them are timed to learn what they cost. Once they have
// cost enough, a vote starts a trial: a challenger takes a turn of some calls, and then the
// champion takes as many. The next vote tells all ranks the times of both. A challenger that
// clearly wins a few trials in a row is the new champion.
//
// Every step is taken at a count of calls that a vote has set. So all ranks take it at the same
// call, whatever their own clocks say.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <optional>
#include <vector>

#include "report/gain.hpp"
#include "runtime/vote.hpp"
#include "select/settings.hpp"

namespace tutti {

/// One way to run the calls.
struct Entrant {
  enum class Way : std::uint8_t {
    as_decided,  ///< What runs without a race.
    native,
    other_algorithm,
    other_copying,  ///< As decided, but long blocks are lent where they were copied, or the
                    ///< reverse.
  };

  Way way = Way::as_decided;
  Pick pick;            ///< Of another algorithm.
  bool may_win = true;  ///< If not, it is only timed, and the champion runs its calls once more.
};

class Race {
 public:
  struct Rules {
    /// Between votes, while there is no trial.
    std::int64_t least_calls_at_rest = 12;
    std::int64_t most_calls_at_rest = 16384;
    std::int64_t nanoseconds_before_first_trial = 5'000'000;
    std::int64_t nanoseconds_per_turn = 1'000'000;
    /// Trials cost at most one part in this many of the calls' time; 0 for no limit.
    std::int64_t thrift = 200;
    /// All ranks wait for each other in each call, so the one that came last has its true time.
    /// Otherwise the slowest rank's counts, and it may hold waits for a late one.
    bool do_ranks_meet = true;
  };

  enum class Stage : std::uint8_t { challengers_turn, champions_turn, rest };

  /// A call that is to be timed.
  struct Lap {
    Stage stage = Stage::rest;
    std::int64_t trial = 0;
    std::int64_t work = 0;
    std::int64_t calls = 0;  ///< For how many it stands: itself and those since the last lap.
  };
  /// What a call that is not plain brings about.
  struct Event {
    std::optional<Lap> lap;
    bool changes_runner = false;  ///< From the next call on.
    bool asks_for_vote = false;
  };

  explicit Race(const Rules& rules);

  /// Who takes the next call.
  [[nodiscard]] const Entrant& runner() const { return results_[runner_index()].entrant; }
  [[nodiscard]] const Entrant& champion() const { return results_[champion_].entrant; }

  /// Counts a call. If that returns false, the caller asks for its `event`.
  bool count_plain(std::size_t bytes) {
    work_of_runner_ += work_of(bytes);
    return ++calls_ < next_event_;
  }
  Event event(std::size_t bytes);
  /// Any thread may call, at any later time.
  void record(const Lap& lap, std::int64_t start_nanoseconds, std::int64_t end_nanoseconds);

  /// It has asked for a vote, and takes part in the next.
  [[nodiscard]] bool awaits_vote() const { return stage_end_ == after_vote; }
  void propose(Vote& vote);
  /// `list_rivals` is called before the first trial. True if the runner has changed.
  bool conclude(Vote& vote, std::int64_t vote_nanoseconds,
                const std::function<std::vector<Entrant>()>& list_rivals);

  /// Between `propose` and `conclude`: forgets all rivals, which are then listed anew.
  void start_afresh();
  /// Of all calls so far, on this rank.
  [[nodiscard]] std::int64_t total_work() const { return earlier_work_ + work_of_runner_; }

  /// All zeros unless the native MPI has been timed.
  [[nodiscard]] Gain gain() const;
  /// The champion, unless one that may not win is clearly faster.
  [[nodiscard]] const Entrant& fastest() const { return results_[fastest_index()].entrant; }
  /// What it would have saved on top to have the fastest from the first call.
  [[nodiscard]] double forgone_seconds() const;

 private:
  static constexpr std::int64_t after_vote = INT64_MAX;
  static constexpr std::int64_t never = INT64_MAX - 1;

  /// An entrant, and how it has done.
  struct Result {
    Entrant entrant;
    std::vector<double> paces;  ///< Nanoseconds for each unit of work, in its latest trials.
    double work = 0;            ///< Of the calls that it has taken.

    [[nodiscard]] double pace() const;
    [[nodiscard]] double doubt_of_pace() const;
  };
  /// This rank's laps in a turn.
  struct Turn {
    std::atomic<std::int64_t> nanoseconds = 0;
    std::atomic<std::int64_t> work = 0;
  };
  /// A turn, as all ranks know it after the vote.
  struct AgreedTurn {
    double pace;
    double work;
  };

  /// Calls of different sizes compare by their time for each unit of work: for their bytes, and for
  /// as many more as take the time of a call's start-up.
  static std::int64_t work_of(std::size_t bytes) { return static_cast<std::int64_t>(bytes) + 4096; }

  [[nodiscard]] std::size_t runner_index() const {
    return stage_ == Stage::challengers_turn ? challenger_ : champion_;
  }
  [[nodiscard]] Vote::Of whose_time() const {
    return rules_.do_ranks_meet ? Vote::Of::least : Vote::Of::most;
  }
  [[nodiscard]] std::size_t fastest_index() const;
  [[nodiscard]] double seconds_saved_against(const Result& other) const;
  void enter_stage(Stage stage, std::int64_t end);
  void judge(AgreedTurn challengers, AgreedTurn champions, std::int64_t vote_nanoseconds);
  void plan_next_trial(double lost_nanoseconds);
  void start_trial();

  std::int64_t calls_ = 0;
  std::int64_t next_event_ = 0;
  std::int64_t work_of_runner_ = 0;  ///< In this stage.
  std::int64_t earlier_work_ = 0;

  // All ranks have the same in these.
  Rules rules_;
  Stage stage_ = Stage::rest;
  std::int64_t stage_end_ = 0;  ///< The count of its last call.
  std::int64_t next_lap_ = 0;
  std::int64_t last_lap_ = 0;
  std::vector<Result> results_{1};
  std::size_t champion_ = 0;
  std::size_t challenger_ = 0;
  bool has_trial_ended_ = false;
  int wins_in_a_row_ = 0;
  bool were_all_routs_ = true;
  std::size_t challengers_tried_ = 0;
  std::int64_t least_calls_per_turn_;
  std::int64_t calls_per_turn_ = 0;
  // As of the last vote.
  std::int64_t agreed_nanoseconds_ = 0;
  std::int64_t agreed_calls_ = 0;
  std::int64_t nanoseconds_per_call_ = 0;
  std::int64_t next_trial_at_nanoseconds_;

  // This rank's own times.
  std::atomic<std::int64_t> trial_ = 0;
  std::atomic<std::int64_t> spent_nanoseconds_ = 0;
  std::atomic<std::int64_t> last_lap_end_ = 0;
  std::array<Turn, 2> turns_;  ///< By stage.
};

}  // namespace tutti
