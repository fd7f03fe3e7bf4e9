#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "execute/plan.hpp"
#include "execute/short_task.hpp"
#include "runtime/call_log.hpp"
#include "runtime/statistics.hpp"
#include "select/selector.hpp"

namespace tutti {

class Contest;
class Context;

/// What tutti.h says of a thread's last call. The texts are never freed.
struct Label {
  const char* algorithm;
  const char* parameters;
  const char* transport;
};

inline constexpr Label no_label{"", "", ""};
inline constexpr Label native_label{"host", "", ""};

inline constexpr std::string_view raced_reason = "raced in the job";

/// A checked or watched call keeps to one way.
inline bool allows_races(const Settings& settings) {
  return settings.races != Races::off && !settings.verify && settings.timeout_seconds == 0;
}

/// By MPI's rules, or by a mistake that Tutti forgives.
constexpr bool may_differ_in_size(Collective collective) {
  return lacks_common_size(collective) || (is_rooted(collective) && !reduces(collective));
}

/// How calls of one kind and range of sizes are run.
struct Decision {
  Path path = Path::native;
  Pick pick;
  Pace pace;
  Range sizes;
  const Label* label = &native_label;
  bool is_by_model = false;       ///< Neither forced nor a table's rule, so a race may overturn it.
  bool is_raced = false;          ///< For that, or only to learn what it saves.
  RowCounter* counter = nullptr;  ///< Null unless there is to be a report.
  /// How many its planner had made before. A rival has the number of the one that it challenges.
  std::uint32_t number = 0;

  [[nodiscard]] bool is_native() const { return path <= Path::announced; }
};

/// What a decision rests on, beside the size.
struct Demand {
  Collective collective = Collective::barrier;
  Order order = Order::any;
  std::optional<Operation> operation;
  std::string_view native_objection;  ///< Why the native MPI would get it wrong; a literal.
  bool may_race_native = true;
  bool is_internal = false;  ///< Tutti's own: nothing is forced on it, and it is not raced.
};

/// A call with all that a team needs to run it. Only its buffers change when it is repeated.
struct PlannedCall {
  Call call;
  Demand demand;
  CallKind kind;
  /// The output is the very memory of the input, cell for cell.
  bool is_overlaid = false;
  /// This rank knows, as others may not, that a native MPI may fail in all such calls of its team.
  bool vetoes_native = false;

  // The team sets these.
  std::uint64_t digest = 0;  ///< Of all that its ranks must agree on.
  const Decision* decision = nullptr;
  const FlagExchange* flags = nullptr;  ///< If slots can carry it.
  std::shared_ptr<const Plan> plan;
  Contest* contest = nullptr;          ///< Null until a blocking call has found it.
  Contest* flights_contest = nullptr;  ///< The same for a non-blocking one.
};

/// Decides and plans for all teams whose ranks lie alike, with the same wire and forced algorithms,
/// and remembers both: a short-lived team finds its work done. Any thread may call.
class Planner {
 public:
  /// A few MiB of plans; past that, all are made afresh as they are needed.
  static constexpr std::size_t most_planned_steps = 50'000;

  Planner(Context& context, std::shared_ptr<const Layout> layout, Wire wire, const Forced& forced);

  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const { return layout_; }
  [[nodiscard]] const Forced& forced() const { return forced_; }

  /// The result lives as long as the planner.
  const Decision& decide(const Demand& demand, std::uint64_t bytes, int own_rank);
  std::shared_ptr<const Plan> plan(const PlannedCall& planned, int own_rank);

  /// What could replace a decision and give the same bits. Unless `all_agree` on it, that is only
  /// another way of copying.
  std::vector<Pick> rivals_of(const Demand& demand, const Decision& decision, bool all_agree);
  /// The decision for a rival, or for the native MPI.
  const Decision& raced(const Demand& demand, const Decision& decision, const Pick& rival);
  [[nodiscard]] Scope scope_of(const Demand& demand) const;
  /// Of the table's rules for such calls, whatever their sizes; null if it has none.
  [[nodiscard]] const Rule* first_rule(const Demand& demand) const;

 private:
  using DemandKey = std::tuple<Collective, Order, int, const char*, bool, bool>;
  using Decisions = std::map<std::pair<DemandKey, std::uint64_t>, Decision>;
  using PlanKey = std::tuple<DemandKey, const Algorithm*, Parameters, int, int, bool>;

  static DemandKey key_of(const Demand& demand);
  const Decisions::value_type& find_or_decide(const Demand& demand, std::uint64_t bytes,
                                              int own_rank);
  [[nodiscard]] Problem problem_of(const Demand& demand, std::uint64_t bytes, int root) const;
  [[nodiscard]] Circumstances circumstances_of(const Demand& demand);
  [[nodiscard]] Decision decision_for(const Demand& demand, const Choice& choice) const;

  Context& context_;
  std::shared_ptr<const Layout> layout_;
  Wire wire_;
  Forced forced_;

  std::mutex mutex_;
  CostBook costs_;
  /// By demand and the top of the range.
  Decisions decisions_;
  /// The latest found at each hash, which needs no lock.
  std::array<std::atomic<const Decisions::value_type*>, 256> recent_{};
  std::map<std::tuple<const Decision*, const Algorithm*, Parameters>, Decision> raced_;
  std::map<PlanKey, std::shared_ptr<const Plan>> plans_;
  std::size_t planned_steps_ = 0;
};

}  // namespace tutti
