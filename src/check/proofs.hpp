// The parts of `check`. A proof throws a `Broken` at its first fault, and relies on those above it.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <optional>
#include <stdexcept>

#include "check/check.hpp"
#include "check/messages.hpp"
#include "schedule/dependencies.hpp"

namespace tutti::proofs {

struct Broken : std::runtime_error {
  Broken(Promise broken, const std::string& message) : runtime_error(message), promise(broken) {}
  Promise promise;
};

using Schedules = std::span<const Schedule>;

constexpr std::size_t at(int index) { return static_cast<std::size_t>(index); }

/// "output[3]" or "scratch[0..7]".
std::string describe(const Slice& slice);
/// "rank 2, step 5 (send to rank 3 of output[1])".
std::string describe(const Schedule& schedule, int rank, int step);

bool has_buffer(const Problem& problem, int rank, Buffer buffer);
/// The cells that a step sends, or that its message arrives in.
inline const Slice& payload(const Step& step) {
  return is_outgoing(step.action) ? step.left : step.out;
}

/// Each step is well formed, and touches only cells that it may.
void prove_steps(const Problem& problem, const Schedule& schedule, int rank);
/// Cells that meet in a step or a message are equally long, and their rank knows how long.
void prove_lengths(const Problem& problem, Schedules schedules, const Messages& messages);

/// An order in which all steps can run, one after another on each rank, if sends are buffered.
std::vector<StepPlace> sequential_order(Schedules schedules, const Messages& messages);

/// Follows symbolic values through the steps. Where `is_in_place` is set, the rank's output starts
/// as its input.
void prove_result(const Problem& problem, Schedules schedules, const Messages& messages,
                  const std::vector<bool>& is_in_place, bool in_layout_order = false);
void prove_causality(Schedules schedules, const Messages& messages);

/// Every order that the executor may run the steps in gives the sequential order's result.
void prove_ordered(const Schedule& schedule, const Dependencies& dependencies, int rank);
/// The steps all finish if messages between the ranks that `is_remote` picks are not buffered.
void prove_progress(Schedules schedules, const std::function<bool(int, int)>& is_remote);

/// All the proofs that hold wherever the ranks lie, and the one that does not.
std::optional<Fault> fault_anywhere(const Problem& problem, Schedules schedules);
std::optional<Fault> fault_on_layout(const Problem& problem, Schedules schedules);

std::optional<Fault> cost_fault(const Problem& problem, const Cost& stated, const Cost& counted,
                                bool has_transforms);
std::optional<Fault> purity_fault(const Algorithm& algorithm, const Problem& problem,
                                  const Parameters& parameters, Schedules schedules);

/// Equal for equal schedules, and all but surely different otherwise.
std::uint64_t fingerprint(Schedules schedules);

}  // namespace tutti::proofs
