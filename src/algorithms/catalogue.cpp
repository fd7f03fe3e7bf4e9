#include "algorithms/catalogue.hpp"

#include <fmt/format.h>

#include "common/text.hpp"

namespace tutti {

const std::vector<Algorithm>& catalogue() {
  // Never destroyed: a program may make collective calls from its own exit handlers.
  static const auto& entries = *[] {
    auto* all = new std::vector<Algorithm>;
    for (const auto family :
         {shared_algorithms, general_algorithms, grid_algorithms, coded_algorithms}) {
      const std::vector<Algorithm> members = family();
      all->insert(all->end(), members.begin(), members.end());
    }
    return all;
  }();
  return entries;
}

std::vector<const Algorithm*> algorithms_for(Collective collective) {
  std::vector<const Algorithm*> found;
  for (const Algorithm& algorithm : catalogue()) {
    if (algorithm.collective == collective) {
      found.push_back(&algorithm);
    }
  }
  return found;
}

const Algorithm* find_algorithm(Collective collective, std::string_view name) {
  const std::vector<const Algorithm*> entries = algorithms_for(collective);
  std::vector<std::string_view> names = {host_name};
  for (const Algorithm* entry : entries) {
    names.push_back(entry->name);
  }
  const std::size_t index =
      parse_name(name, names, fmt::format("{} algorithm", name_of(collective)));
  return index == 0 ? nullptr : entries[index - 1];
}

std::vector<Parameters> variants_of(const Algorithm& algorithm, const Problem& problem) {
  std::vector<Parameters> variants;
  if (algorithm.variants != nullptr) {
    variants = algorithm.variants(problem);
  }
  if (variants.empty()) {
    variants.emplace_back();
  }
  return variants;
}

Refusal refusal_of(const Algorithm& algorithm, const Problem& problem,
                   const Parameters& parameters) {
  return algorithm.refusal == nullptr ? Refusal{} : algorithm.refusal(problem, parameters);
}

Schedule schedule_of(const Algorithm& algorithm, const Problem& problem,
                     const Parameters& parameters, int rank) {
  Builder builder{problem.collective, problem.rank_count(), rank};
  algorithm.build(builder, problem, parameters);
  return std::move(builder).finish();
}

}  // namespace tutti
