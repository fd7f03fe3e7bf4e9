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
  /// One round of flags and data within a host. It has no segments.
  bool is_short = false;
  /// Every block goes straight from its sender to its receiver, so the executor replays no
  /// schedule. Each block that is not empty moves in pieces of `segment` bytes, `window` at a time,
  /// with at most `ports` remote peers at once (all if unset), in pairwise order.
  bool is_exchange = false;
};

/// Every entry. Where costs tie, the earlier one wins.
const std::vector<Algorithm>& catalogue();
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

/// The families that make up the catalogue, one to a folder.
std::vector<Algorithm> shared_algorithms();
std::vector<Algorithm> general_algorithms();
std::vector<Algorithm> grid_algorithms();
std::vector<Algorithm> coded_algorithms();

}  // namespace tutti
