#include "simulate/simulation.hpp"

#include <fmt/format.h>

#include "common/text.hpp"
#include "simulate/children.hpp"
#include "simulate/computing_switch.hpp"
#include "simulate/network.hpp"

namespace tutti::simulate {
namespace {

void add_serving(std::vector<Pick>& picks, std::vector<Candidate> variants) {
  std::ranges::stable_sort(variants, is_better);
  for (const Candidate& variant : variants) {
    if (variant.can_serve() && std::ranges::find(picks, variant.pick) == picks.end()) {
      picks.push_back(variant.pick);
    }
  }
}

}  // namespace

Simulation::Simulation(const Problem& problem, const Table& table, long most_messages)
    : problem_(problem),
      as_selector_sees_it_(problem),
      circumstances_{
          .table = &table,
          .wire = table.link(Link::network, WireKind::fabric).wire.value_or(WireKind::fabric)},
      machine_(table.machine(circumstances_.wire)),
      most_messages_(most_messages) {
  problem_.bytes = problem.collective == Collective::barrier ? 0 : problem.bytes;
  as_selector_sees_it_.bytes = is_sized(problem.collective) ? problem.bytes : 0;
}

Choice Simulation::choice() const { return choose(as_selector_sees_it_, circumstances_); }

std::vector<Pick> Simulation::candidates() const {
  const Appraiser appraiser{as_selector_sees_it_, circumstances_};
  std::vector<Pick> picks;
  for (const Algorithm* algorithm : algorithms_for(problem_.collective)) {
    add_serving(picks, appraiser.variants({algorithm}));
  }
  const Pick chosen = choice().pick;
  if (chosen.algorithm != nullptr) {
    add_serving(picks, {{chosen}});
  }
  return picks;
}

std::vector<Pick> Simulation::candidates(const Pick& wanted) const {
  if (wanted.algorithm == nullptr) {
    throw InputError{"the host MPI has no schedule to simulate"};
  }
  const std::vector<Candidate> variants =
      Appraiser{as_selector_sees_it_, circumstances_}.variants(wanted);
  std::vector<Pick> picks;
  add_serving(picks, variants);
  if (picks.empty()) {
    throw InputError{
        fmt::format("{} cannot serve this call: {}", format_pick(wanted), variants.back().refusal)};
  }
  return picks;
}

Recipe Simulation::recipe_of(const Pick& pick) const {
  if (pick.algorithm == nullptr) {
    return computing_switch(problem_, machine_);
  }
  const auto schedule = [this, pick](int rank) {
    return schedule_of(*pick.algorithm, as_selector_sees_it_, pick.parameters, rank);
  };
  return {.part_count = problem_.rank_count(),
          .schedule_of = schedule,
          .parameters = pick.parameters,
          .cost = pick.algorithm->cost(as_selector_sees_it_, pick.parameters)};
}

std::vector<Outcome> Simulation::run(const std::vector<Pick>& picks,
                                     const std::function<void(std::size_t)>& on_start) const {
  // The model assumes a typical size for a v-form; ask it about the one that is simulated.
  Problem sized = problem_;
  if (lacks_common_size(sized.collective)) {
    sized.collective = Collective::alltoall;
  }
  std::vector<Recipe> recipes;
  std::vector<Outcome> outcomes;
  for (const Pick& pick : picks) {
    const Recipe& recipe = recipes.emplace_back(recipe_of(pick));
    outcomes.push_back({{pick.algorithm, recipe.parameters},
                        predict_seconds(recipe.cost, sized, recipe.parameters, machine_)});
  }
  const auto time_of = [&](std::size_t index) -> std::optional<double> {
    const auto script = script_of(recipes[index], problem_, machine_, most_messages_);
    if (!script) {
      return std::nullopt;
    }
    return play(*script, problem_.layout->grid(), timing(), outcomes[index].predicted);
  };
  for (std::size_t index = 0;
       const auto& time : in_child_processes(picks.size(), time_of, on_start)) {
    outcomes[index++].simulated = time;
  }
  return outcomes;
}

}  // namespace tutti::simulate
