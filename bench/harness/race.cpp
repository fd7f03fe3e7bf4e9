#include "harness/race.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "harness/library.hpp"
#include "harness/timing.hpp"
#include "heats/ratio.hpp"
#include "heats/turns.hpp"

namespace tutti::bench {
namespace {

constexpr double most_calls_per_round = 4000;

/// A longer call needs no untimed one before its round: planning and cold caches vanish in it.
constexpr double long_call_seconds = 0.005;

/// Keeps one pick forced at a time, and forces only when that changes.
class Forcing {
 public:
  explicit Forcing(const Workload& workload) : workload_(workload) {}

  bool force(const std::string& pick) {
    if (pick == pick_) {
      return true;
    }
    MPI_Comm comm = workload_.comm();
    const std::string choices =
        pick.empty() ? "" : std::string{name_of(workload_.shape().collective)} + '=' + pick;
    if (!library().is_loaded() ||
        library().force_algorithm(&comm, choices.c_str()) != TUTTI_SUCCESS) {
      return false;
    }
    pick_ = pick;
    return true;
  }

 private:
  const Workload& workload_;
  std::string pick_;
};

struct Runner {
  Contender contender;
  Standing standing;
  int calls_per_round = 0;  ///< 0 if it cannot serve.
  double call_seconds = 0;
};

Runner warm_up(Workload& workload, const Contender& contender, const Effort& effort) {
  Runner runner{contender, {.algorithm = "host"}};
  const std::uint64_t served_before = calls_served();
  workload.spoil();
  workload.refresh();
  runner.call_seconds = time_round(workload, contender.side, std::max(1, effort.warmup_calls));
  if (calls_served() > served_before) {
    runner.standing.algorithm = library().last_algorithm();
    runner.standing.parameters = library().last_parameters();
  }
  const std::string wanted = contender.pick.substr(0, contender.pick.find(':'));
  if (!wanted.empty() && !same_name(wanted, runner.standing.algorithm)) {
    return runner;
  }
  runner.standing.is_right = workload.is_right();
  // The first call paid for connections, plans and page faults; Tutti's very first, for libfabric.
  if (runner.call_seconds < long_call_seconds || (served_before == 0 && calls_served() > 0)) {
    runner.call_seconds = time_round(workload, contender.side, 3);
  }
  const double fitting = effort.round_seconds / runner.call_seconds;
  runner.calls_per_round = effort.calls_per_round > 0
                               ? effort.calls_per_round
                               : static_cast<int>(std::clamp(fitting, 1.0, most_calls_per_round));
  return runner;
}

void lead_in(Workload& workload, const Runner& runner, const Effort& effort) {
  if (effort.checks_every_round) {
    workload.spoil();
    workload.refresh();
  }
  if (runner.call_seconds < long_call_seconds) {
    time_round(workload, runner.contender.side, 1);
  }
}

void run_round(Workload& workload, Runner& runner, const Effort& effort) {
  Standing& standing = runner.standing;
  const std::uint64_t served_before = calls_served();
  standing.seconds.push_back(time_round(workload, runner.contender.side, runner.calls_per_round));
  standing.calls += static_cast<std::uint64_t>(runner.calls_per_round);
  standing.calls_served += calls_served() - served_before;
  standing.is_right = standing.is_right && (!effort.checks_every_round || workload.is_right());
}

}  // namespace

double time_round(Workload& workload, Side side, int calls) {
  const Case& shape = workload.shape();
  // A call in place, or from a new root, leaves no input to use again.
  const bool rewrites = shape.is_fresh || shape.is_in_place || shape.rotates_root;
  const auto prepare = [&] {
    if (rewrites) {
      workload.rotate_root();
      workload.refresh();
    }
  };
  const auto call = [&] { workload.call(side); };
  const bool can_run_ahead = is_rooted(shape.collective) || shape.collective == Collective::scan ||
                             shape.collective == Collective::exscan;
  const bool is_one_by_one =
      shape.timing == Timing::by_collective ? can_run_ahead : shape.timing == Timing::one_by_one;
  return is_one_by_one ? time_one_by_one(workload.comm(), calls, prepare, call)
                       : time_back_to_back(workload.comm(), calls, prepare, call);
}

std::vector<Standing> race(Workload& workload, const std::vector<Contender>& contenders,
                           const Effort& effort) {
  Forcing forcing(workload);
  const auto takes_turn = [&](const Contender& contender) {
    return contender.side == Side::host || forcing.force(contender.pick);
  };
  std::vector<Runner> runners;
  runners.reserve(contenders.size());
  for (const Contender& contender : contenders) {
    runners.push_back(takes_turn(contender) ? warm_up(workload, contender, effort)
                                            : Runner{contender, {.algorithm = "host"}});
  }
  for (Turns turns{runners.size(), static_cast<std::size_t>(effort.rounds), 1}; !turns.are_over();
       turns.next()) {
    if (Runner& runner = runners[turns.runner()];
        runner.calls_per_round > 0 && takes_turn(runner.contender)) {
      turns.is_timed() ? run_round(workload, runner, effort) : lead_in(workload, runner, effort);
    }
  }
  forcing.force("");

  std::vector<Standing> standings;
  for (Runner& runner : runners) {
    runner.standing.is_right = holds_everywhere(runner.standing.is_right, workload.comm());
    standings.push_back(runner.standing);
  }
  return standings;
}

Quartiles speedup_of(const Standing& other, const Standing& baseline) {
  return quartiles_of(ratios_by_round(baseline.seconds, other.seconds));
}

}  // namespace tutti::bench
