#include "algorithms/catalogue.hpp"

#include <fmt/format.h>

#include "common/text.hpp"

namespace tutti {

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
  if (algorithm.is_within_host && problem.layout->host_count() > 1) {
    return "needs all ranks on one host";
  }
  if (algorithm.is_within_host && !problem.has_shared_memory) {
    return "needs shared memory";
  }
  return algorithm.refusal == nullptr ? Refusal{} : algorithm.refusal(problem, parameters);
}

Schedule schedule_of(const Algorithm& algorithm, const Problem& problem,
                     const Parameters& parameters, int rank) {
  Builder builder{problem.collective, problem.rank_count(), rank};
  algorithm.build(builder, problem, parameters);
  return std::move(builder).finish();
}

}  // namespace tutti
