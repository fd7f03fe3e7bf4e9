#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "algorithms/cost.hpp"
#include "algorithms/parameters.hpp"
#include "algorithms/problem.hpp"
#include "schedule/builder.hpp"

namespace tutti {

/// Why an algorithm cannot serve a problem, such as "needs a commutative op"; empty if it can.
using Refusal = std::string_view;

struct Partials;

/// A catalogue entry. Its functions are pure, and `cost` and `build` are called only where
/// `refusal` is empty and there are two ranks or more. Any of its own parameters may be unset.
struct Algorithm {
  Collective collective;
  std::string_view name;
  std::string_view description;
  std::string_view formula;  ///< The cost in ts, tw, p and m, for people.
  std::span<const Parameter> parameters = {};
  /// The settings of its parameters that are worth comparing. Null if it has no parameters.
  std::vector<Parameters> (*variants)(const Problem&) = nullptr;
  /// Null if it serves everything. What it serves at some size, it serves at all smaller ones.
  Refusal (*refusal)(const Problem&, const Parameters&) = nullptr;
  Cost (*cost)(const Problem&, const Parameters&) = nullptr;
  void (*build)(Builder&, const Problem&, const Parameters&) = nullptr;
  /// If it has this, a hierarchy can give it operands that have several parts each.
  void (*reduce_parts)(Builder&, const Problem&, const Parameters&, const Partials&) = nullptr;
  /// The entry that comes nearest, for calls that this one is forced on but cannot serve.
  std::string_view substitute = {};
  bool is_within_host = false;  ///< It serves only ranks that all share memory.
  /// One round of flags and data within a host. It has no segments.
  bool is_short = false;
  /// Every block goes straight from its sender to its receiver, so the executor replays no
  /// schedule. Each block that is not empty moves in pieces of `segment` bytes, `window` at a time,
  /// with at most `ports` remote peers at once (all if unset), in pairwise order.
  bool is_exchange = false;
};

using Entries = std::vector<Algorithm>;

/// Every entry, from the files that meson.build lists. Where costs tie, the earlier one wins.
const Entries& catalogue();
std::vector<const Algorithm*> algorithms_for(Collective collective);

/// The name that stands for handing a call to the host MPI.
inline constexpr std::string_view host_name = "host";

/// Null for "host". Throws an InputError that lists the collective's algorithms.
const Algorithm* find_algorithm(Collective collective, std::string_view name);

/// Never empty.
std::vector<Parameters> variants_of(const Algorithm& algorithm, const Problem& problem);
Refusal refusal_of(const Algorithm& algorithm, const Problem& problem,
                   const Parameters& parameters);
Schedule schedule_of(const Algorithm& algorithm, const Problem& problem,
                     const Parameters& parameters, int rank);

}  // namespace tutti
