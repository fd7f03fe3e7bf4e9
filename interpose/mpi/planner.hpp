#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "execute/executor.hpp"
#include "mpi/job.hpp"

namespace tutti::mpi {

/// What tutti.h says of a thread's last call. The texts are never freed.
struct Label {
  const char* algorithm;
  const char* parameters;
  const char* transport;
};

inline constexpr Label no_label{"", "", ""};
inline constexpr Label host_label{"host", "", ""};

enum class Path : std::uint8_t { host, alone, short_exchange, mixed, plan };

/// How calls of one kind and range of sizes are run.
struct Decision {
  Path path = Path::host;
  Pick pick;
  Pace pace;
  std::uint64_t least_bytes = 0;
  std::uint64_t most_bytes = UINT64_MAX;
  const Label* label = &host_label;
  Tally* tally = nullptr;  ///< Null unless there is to be a report.
};

/// What a decision rests on, beside the size.
struct Demand {
  Collective collective = Collective::barrier;
  Order order = Order::any;
  std::optional<Operation> operation;
  std::string_view host_objection;
};

/// How a communicator's ranks are connected.
struct Connection {
  bool has_shared_memory = false;
  Wire wire = Wire::none;
  std::uint32_t timed_ns_per_byte = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
  friend auto operator<=>(const Connection&, const Connection&) = default;
};

/// Decides and plans for all communicators that have the same members, connection and forced
/// algorithms, and remembers both: a short-lived communicator finds its work done.
class Planner {
 public:
  Planner(Job& job, std::shared_ptr<const Layout> layout, const std::vector<int>& members,
          int own_rank, Connection connection, const Forced& forced);

  [[nodiscard]] const Reach& reach() const { return reach_; }

  /// The result lives as long as the planner.
  const Decision& decide(const Demand& demand, std::uint64_t bytes);
  std::shared_ptr<const Plan> plan(const Demand& demand, const Decision& decision, int root,
                                   bool wants_in_place);

 private:
  using DemandKey = std::tuple<Collective, Order, int, const char*>;
  using PlanKey = std::tuple<DemandKey, const Algorithm*, Parameters, int, bool>;

  static DemandKey key_of(const Demand& demand);
  [[nodiscard]] Problem problem_of(const Demand& demand, std::uint64_t bytes, int root) const;
  [[nodiscard]] Decision choose_among_ranks(const Demand& demand, std::uint64_t bytes) const;
  [[nodiscard]] Decision choose_alone(const Demand& demand) const;
  void describe(Decision& decision, const CallRow& row) const;

  Job& job_;
  std::shared_ptr<const Layout> layout_;
  Reach reach_;
  Connection connection_;
  Forced forced_;

  std::mutex mutex_;
  mutable CostBook costs_;
  /// By demand and the top of the range.
  std::map<std::pair<DemandKey, std::uint64_t>, Decision> decisions_;
  std::map<PlanKey, std::shared_ptr<const Plan>> plans_;
  std::size_t planned_steps_ = 0;
};

}  // namespace tutti::mpi
