// The tree within a host: up through the caches, NUMA nodes and packages, and down again. With
// several `leaders`, each has a slice of the vector, so that all ranks share the work.
//
// Cost:   2 h ts + h (k - 1) m tw, for h levels of k branches; 2 h ts + 2 m tw in slices.
// Wins:   on many cores, where no rank can afford to hear from every other.
// Serves: one host and every op.
#include "algorithms/node/host_tree.hpp"

namespace tutti {
namespace {

constexpr int widest_radix = 16;
constexpr std::array<Parameter, 2> shared_tree_parameters = {
    {{Key::radix, 2, 1024}, {Key::leaders, 1, 1024}}};

HostTree::Form shared_tree_form(const Problem& problem, const Parameters& parameters) {
  const int most_slices = reduces(problem.collective) ? problem.rank_count() : 1;
  return {parameters.get(Key::radix, widest_radix),
          std::min(parameters.get(Key::leaders, 1), most_slices)};
}

std::vector<Parameters> shared_tree_variants(const Problem& problem) {
  if (!reduces(problem.collective)) {
    return {{{Key::radix, widest_radix}}};
  }
  constexpr int narrow_radix = 8;
  constexpr int most_levels = 4;
  constexpr int most_slices = 256;
  std::vector<Parameters> variants = {{{Key::radix, widest_radix}, {Key::leaders, 1}}};
  if (problem.layout->host_count() > 1 || problem.rank_count() == 2) {
    return variants;
  }
  if (problem.rank_count() > narrow_radix &&
      HostTree{problem, 0, {narrow_radix}}.height() <= most_levels) {
    variants.push_back({{Key::radix, narrow_radix}, {Key::leaders, 1}});
  }
  for (const int slices : {narrow_radix, most_slices}) {
    variants.push_back(
        {{Key::radix, narrow_radix}, {Key::leaders, std::min(slices, problem.rank_count())}});
    if (slices >= problem.rank_count()) {
      break;
    }
  }
  return variants;
}

Cost shared_tree_cost(const Problem& problem, const Parameters& parameters) {
  Cost cost = HostTree::cost(problem, shared_tree_form(problem, parameters));
  cost.keeps_layout_order = true;
  return cost;
}

void build_shared_tree(Builder& builder, const Problem& problem, const Parameters& parameters) {
  HostTree{problem, 0, shared_tree_form(problem, parameters)}.build(builder, problem.collective);
}

}  // namespace

void add_shared_tree(Entries& entries) {
  using enum Collective;
  for (const Collective collective : {allreduce, reduce, bcast, barrier}) {
    entries.push_back({
        .collective = collective,
        .name = "shared-tree",
        .description = "through shared memory, along the tree of caches, NUMA nodes and packages",
        .formula = collective == bcast ? "h ts + m tw, for h levels"
                   : collective == reduce
                       ? "h (ts + (k-1) m tw), for h levels; in slices h ts + 2 m tw"
                       : "2 h ts + h k m tw, for h levels; in slices 2 h ts + 2 m tw",
        .parameters = std::span{shared_tree_parameters}.first(reduces(collective) ? 2 : 1),
        .variants = shared_tree_variants,
        .refusal = [](const Problem& problem,
                      const Parameters&) { return HostTree::refusal(*problem.layout); },
        .cost = shared_tree_cost,
        .build = build_shared_tree,
        .is_within_host = true,
    });
  }
}

}  // namespace tutti
