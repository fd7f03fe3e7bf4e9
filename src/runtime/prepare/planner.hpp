#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "runtime/agreement.hpp"
#include "runtime/prepare/decision.hpp"

namespace tutti {

/// Decides and plans for all teams whose ranks lie alike, with the same forced algorithms, and
/// remembers both: a short-lived team finds its work done. Nothing that one team does changes its
/// answers to another. Any thread may call.
class Planner {
 public:
  /// A few MiB of plans; past that, all are made afresh as they are needed.
  static constexpr std::size_t most_planned_steps = 50'000;

  /// What Init has found out about the job. It is the same on all ranks.
  struct Job {
    const Agreement& agreed;
    Statistics& statistics;
    bool has_shared_memory = false;
    bool can_read_peers = false;
    bool native_moves_calls_in_flight = false;
    std::optional<TimedNetwork> timed_network;
  };

  /// `wire` is none if the teams have all their ranks in shared memory.
  Planner(const Job& job, std::shared_ptr<const Layout> layout, WireKind wire,
          const Forced& forced);

  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const { return layout_; }
  [[nodiscard]] WireKind wire() const { return wire_; }

  /// What is forced, a table's rule, or else the model's favourite.
  const Decision& decide(const Demand& demand, std::uint64_t bytes, int own_rank);
  /// The decision that has `rival` in place of another's pick. The empty pick is the native MPI.
  const Decision& replace(const Demand& demand, const Decision& decision, const Pick& rival);
  /// With `is_overlaid`, the output is the very memory of the input, cell for cell.
  Route route(const Demand& demand, const Decision& decision, const Call& call, bool is_overlaid,
              int own_rank);

  /// What could replace a decision and give the same bits.
  std::vector<Pick> rivals_of(const Demand& demand, const Decision& decision);
  /// The calls that a table's rule for this demand would cover, whatever their sizes.
  [[nodiscard]] Scope scope_of(const Demand& demand) const;
  /// Whether nothing is forced on such calls, and no rule covers them, at any size.
  [[nodiscard]] bool leaves_all_sizes_to_model(const Demand& demand) const;
  /// Why they go to the native MPI at every size; empty if they do not.
  [[nodiscard]] std::string_view reason_to_pass_all(const Demand& demand) const;

 private:
  struct SizedDemand {
    Demand demand;
    std::uint64_t most_bytes;

    // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
    friend auto operator<=>(const SizedDemand&, const SizedDemand&) = default;
  };
  struct Replacement {
    const Decision* replaced;
    const Algorithm* algorithm;
    Parameters parameters;

    // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
    friend auto operator<=>(const Replacement&, const Replacement&) = default;
  };
  struct PlanKey {
    const Algorithm* algorithm;
    Order order;
    std::optional<Operation> operation;
    int own_rank;
    int root;
    bool wants_in_place;
    Parameters parameters;

    // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
    friend auto operator<=>(const PlanKey&, const PlanKey&) = default;
  };

  [[nodiscard]] Problem problem_of(const Demand& demand, std::uint64_t bytes, int root) const;
  [[nodiscard]] Circumstances circumstances_of(const Demand& demand);
  [[nodiscard]] const Rule* first_rule(const Demand& demand) const;
  [[nodiscard]] Choice choice_for(const Demand& demand, std::uint64_t bytes);
  [[nodiscard]] Decision decision_for(const Demand& demand, const Choice& choice) const;
  [[nodiscard]] Path native_path(const Demand& demand) const;
  std::shared_ptr<const Plan> plan(const Demand& demand, const Decision& decision, int root,
                                   bool is_overlaid, int own_rank);

  Job job_;
  std::shared_ptr<const Layout> layout_;
  WireKind wire_;
  Forced forced_;

  std::mutex mutex_;
  CostBook costs_;
  std::map<SizedDemand, Decision> decisions_;
  std::map<Replacement, Decision> replacements_;
  std::map<PlanKey, std::shared_ptr<const Plan>> plans_;
  std::size_t planned_steps_ = 0;
};

}  // namespace tutti
