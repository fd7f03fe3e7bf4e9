#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "select/cost_book.hpp"
#include "select/settings.hpp"
#include "select/table.hpp"

namespace tutti {

struct FoundTable {
  std::string text;
  std::string file;  ///< Or "built-in".
};

/// For rank 0: the table at `table_path`, for the MPI that MPI_Get_library_version describes. A bad
/// table adds one complaint and gives the built-in one. One from another kind of machine adds a
/// warning, as does one from another MPI, whose rules are left out.
FoundTable find_table_text(const Settings& settings, const std::string& prefix,
                           std::string_view mpi_version, std::vector<std::string>& complaints);

/// For every rank, with the text that rank 0 found.
std::shared_ptr<const Table> load_table(const std::string& text);

/// Everything besides the problem that steers a choice. It is the same on all ranks. Only the
/// table and what is forced can change a bit of a result.
struct Circumstances {
  const Table* table = nullptr;
  const Forced* forced = nullptr;
  WireKind wire = WireKind::none;
  bool is_wire_forced = false;  ///< By TUTTI_TRANSPORT: the user wants our traffic on it.
  int ranks_per_processor = 1;  ///< On the most crowded host, rounded up.
  bool can_read_peers = false;  ///< `copies=1` works.
  std::optional<TimedNetwork> timed_network;  ///< Of one that the table does not describe.
  /// Why the host MPI must not get this call unless the user forces it; empty if it may.
  std::string_view host_objection;
  CostBook* costs = nullptr;  ///< Optional: it saves time and changes nothing.

  /// Whether bytes take so long on the network that the processors' work hardly counts.
  [[nodiscard]] bool is_network_slow() const { return timed_network && timed_network->tw > 3.3e-9; }
};

struct Choice {
  Pick pick;  ///< With complete parameters.
  std::string reason;
  /// Set if a forced algorithm cannot serve: what to tell the user, once. It names no size.
  std::string complaint;
  /// Every size in this range, which holds the problem's, gets the same choice.
  std::uint64_t least_bytes = 0;
  std::uint64_t most_bytes = 0;
  bool is_by_model = false;  ///< Nothing was forced, and no rule covers the call.
};

/// Why the host MPI gets the call only if the user forces it or nothing else serves; or empty.
std::string_view objection_to_host(const Problem& problem, const Circumstances& circumstances);

/// A pure function, for two ranks or more. It does not look at `problem.root`.
Choice choose(const Problem& problem, const Circumstances& circumstances);

/// What is worth racing against `chosen`: up to three of the model's favourites, the best first,
/// and then other ways of copying. Each has complete parameters, serves all sizes that get this
/// problem's choice, and gives the same bits as `chosen`. A pure function.
std::vector<Pick> rivals(const Problem& problem, const Circumstances& circumstances,
                         const Pick& chosen);

}  // namespace tutti
