// What a choice of algorithm rests on, and what comes of it.
#pragma once

#include <compare>
#include <memory>

#include "execute/plan.hpp"
#include "execute/short_task.hpp"
#include "runtime/diagnose/call_log.hpp"
#include "runtime/statistics.hpp"
#include "select/selector.hpp"

namespace tutti {

/// By MPI's rules, or by a mistake that Tutti forgives.
constexpr bool may_differ_in_size(Collective collective) {
  return lacks_common_size(collective) || (is_rooted(collective) && !reduces(collective));
}

/// What a decision rests on, beside the size. All ranks of a call have the same.
struct Demand {
  Collective collective = Collective::barrier;
  CallForm form = CallForm::blocking;
  Order order = Order::any;
  std::optional<Operation> operation;  ///< None unless a predefined op reduces.
  std::string_view native_fault;       ///< Why the native MPI would get it wrong; a literal.
  bool may_race_native = true;
  bool is_tuttis_own = false;  ///< Nothing is forced on it, and it is not raced.

  // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
  friend auto operator<=>(const Demand&, const Demand&) = default;
};

/// What tutti.h says of a thread's last call. The texts are never freed.
struct Label {
  const char* algorithm;
  const char* parameters;
  const char* transport;
};

inline constexpr Label no_label{"", "", ""};
inline constexpr Label native_label{"host", "", ""};

/// How calls of one demand and range of sizes are run.
struct Decision {
  Path path = Path::native;
  Pick pick;
  Pace pace;
  Range sizes;
  const Label* label = &native_label;
  bool is_by_model = false;       ///< Neither forced nor a table's rule, so a race may overturn it.
  RowCounter* counter = nullptr;  ///< Null unless there is to be a report.

  [[nodiscard]] bool is_native() const { return path <= Path::announced; }
};

/// A decision, made ready for one rank and one root.
struct Route {
  const Decision* decision = nullptr;   ///< It lives as long as the planner that made it.
  std::shared_ptr<const Plan> plan;     ///< If the path is a schedule.
  const FlagExchange* flags = nullptr;  ///< If slots can carry the call.
};

}  // namespace tutti
