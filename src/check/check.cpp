#include "check/check.hpp"

#include <algorithm>

#include "check/proofs.hpp"

namespace tutti {
namespace proofs {
namespace {

template <typename Proof>
std::optional<Fault> fault_in(Proof proof, const std::string& context = {}) {
  try {
    proof();
  } catch (const Broken& broken) {
    return Fault{broken.promise, context + broken.what()};
  }
  return std::nullopt;
}

void prove_as_written(const Problem& problem, Schedules schedules) {
  for (int rank = 0; rank < problem.rank_count(); ++rank) {
    prove_steps(problem, schedules[at(rank)], rank);
  }
  const Messages messages{schedules};
  prove_lengths(problem, schedules, messages);
  prove_result(problem, schedules, messages, std::vector<bool>(schedules.size()));
  if (problem.collective == Collective::barrier) {
    prove_causality(schedules, messages);
  }
  prove_progress(schedules, [](int, int) { return true; });
}

/// Whether MPI_IN_PLACE lays each input cell over the output cell of the same index.
bool overlays_input(Collective collective) {
  return is_vector(collective) ? reduces(collective)
                               : sends_to_each(collective) && receives_from_each(collective);
}

/// A rank whose schedule cannot run in place works from a copy of its input, as written.
void prove_in_place(const Problem& problem, Schedules originals) {
  std::vector<Schedule> schedules(originals.begin(), originals.end());
  std::vector<bool> is_in_place(schedules.size());
  for (int rank = 0; rank < problem.rank_count(); ++rank) {
    Schedule& schedule = schedules[at(rank)];
    if (has_buffer(problem, rank, Buffer::output) && run_in_place(schedule)) {
      is_in_place[at(rank)] = true;
      prove_steps(problem, schedule, rank);
    }
  }
  if (std::find(is_in_place.begin(), is_in_place.end(), true) != is_in_place.end()) {
    prove_result(problem, schedules, Messages{schedules}, is_in_place);
  }
}

}  // namespace

std::optional<Fault> fault_anywhere(const Problem& problem, Schedules schedules) {
  std::optional<Fault> fault = fault_in([&] { prove_as_written(problem, schedules); });
  if (!fault && overlays_input(problem.collective)) {
    return fault_in([&] { prove_in_place(problem, schedules); }, "in place: ");
  }
  return fault;
}

std::optional<Fault> fault_on_layout(const Problem& problem, Schedules schedules) {
  // Buffering some of the messages only takes waits away, but for those that bound open messages.
  const Layout& layout = *problem.layout;
  const auto meets_the_bound = [](const Schedule& schedule) {
    return std::ranges::any_of(schedule.steps,
                               [](const Step& step) { return step.ordinal >= most_open_messages; });
  };
  if (!problem.has_shared_memory || layout.host_count() == 1 || layout.most_ranks_per_host() == 1 ||
      std::ranges::none_of(schedules, meets_the_bound)) {
    return std::nullopt;
  }
  return fault_in([&] {
    prove_progress(schedules,
                   [&](int rank, int other) { return layout.link(rank, other) == Link::network; });
  });
}

}  // namespace proofs

std::string Verdict::explanation() const {
  std::string text;
  for (const Fault& fault : faults) {
    text += (text.empty() ? "" : "\n") + fault.message;
  }
  return text;
}

std::vector<Schedule> schedules_of(const Algorithm& algorithm, const Problem& problem,
                                   const Parameters& parameters) {
  std::vector<Schedule> schedules;
  schedules.reserve(proofs::at(problem.rank_count()));
  for (int rank = 0; rank < problem.rank_count(); ++rank) {
    schedules.push_back(schedule_of(algorithm, problem, parameters, rank));
  }
  return schedules;
}

int critical_hops(std::span<const Schedule> schedules) {
  const proofs::Messages messages{schedules};
  std::vector<int> of_rank(schedules.size());
  std::vector<int> of_step(messages.step_count());
  for (const proofs::StepPlace place : proofs::sequential_order(schedules, messages)) {
    int& hops = of_rank[proofs::at(place.rank)];
    if (const proofs::StepPlace source = messages.source_of(place); source.rank >= 0) {
      hops = std::max(hops, of_step[messages.number(source)] + 1);
    }
    of_step[messages.number(place)] = hops;
  }
  return std::ranges::max(of_rank);
}

Verdict Checker::check(const Problem& problem, std::span<const Schedule> schedules) {
  const Subject subject{proofs::fingerprint(schedules), problem.collective, problem.root};
  const auto known = proved_.find(subject);
  std::optional<Fault> fault;
  if (known == proved_.end() || known->second < problem.order) {
    fault = proofs::fault_anywhere(problem, schedules);
  }
  if (!fault) {
    proved_[subject] = std::max(proved_[subject], problem.order);
    fault = proofs::fault_on_layout(problem, schedules);
  }
  Verdict verdict;
  if (fault) {
    verdict.faults.push_back(*fault);
  } else {
    verdict.counted = count(problem, schedules, verdict.counts);
  }
  return verdict;
}

Verdict Checker::check(const Algorithm& algorithm, const Problem& problem,
                       const Parameters& parameters) {
  const std::vector<Schedule> schedules = schedules_of(algorithm, problem, parameters);
  Verdict verdict = check(problem, schedules);
  if (!verdict.is_sound()) {
    return verdict;
  }
  const bool has_transforms = std::ranges::any_of(
      schedules, [](const Schedule& schedule) { return !schedule.transforms.empty(); });
  const Cost stated = algorithm.cost(problem, parameters);
  const auto prove_layout_order = [&] {
    if (stated.keeps_layout_order && !is_any_algorithm_alike(problem)) {
      proofs::prove_result(problem, schedules, proofs::Messages{schedules},
                           std::vector<bool>(schedules.size()), true);
    }
  };
  for (const std::optional<Fault>& fault :
       {proofs::fault_in(prove_layout_order),
        proofs::cost_fault(problem, stated, verdict.counted, has_transforms),
        proofs::purity_fault(algorithm, problem, parameters, schedules)}) {
    if (fault) {
      verdict.faults.push_back(*fault);
    }
  }
  return verdict;
}

}  // namespace tutti
