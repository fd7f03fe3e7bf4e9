// Long messages within a host: segments are copied into shared memory, and copied or reduced
// straight out of it while the next ones go in.
//
// Cost:   ts + (p - 1) m tw; for a reduction by slices, 2 ts + 2 (p - 1) / p m tw.
// Wins:   on one host from 4 KiB up. Reducing by slices gives each rank an equal share of the work.
// Serves: one host and every op.
#include "algorithms/node/one_round.hpp"
#include "algorithms/patterns/exchange.hpp"
#include "algorithms/patterns/pieces.hpp"

namespace tutti {
namespace {

enum PipelinedForm : std::uint8_t { slices, whole };
constexpr std::array<std::string_view, 2> pipelined_form_names = {"slices", "whole"};
constexpr std::array<Parameter, 1> form_parameter = {
    {{.key = Key::form, .names = pipelined_form_names}}};

bool has_forms(Collective collective) {
  return collective == Collective::allreduce || collective == Collective::reduce;
}

bool is_sliced(const Problem& problem, const Parameters& parameters) {
  return has_forms(problem.collective) && parameters.get(Key::form, slices) == slices;
}

void build_pipelined(Builder& builder, const Problem& problem, const Parameters& parameters) {
  if (!is_sliced(problem, parameters)) {
    return build_direct(builder, problem);
  }
  const Subgroup& subgroup = builder.everyone();
  builder.split(subgroup.size());
  const Slice input = builder.input();
  const Slice output = builder.output();
  const bool has_output =
      problem.collective == Collective::allreduce || subgroup.me() == problem.root;
  const Slice own =
      has_output ? output.cell(subgroup.me()) : builder.scratch_like(input.cell(subgroup.me()));
  scatter_and_reduce(
      builder, subgroup, Grouping::within_host(problem, 0),
      [&](int rank) { return input.cell(rank); }, own);
  if (problem.collective == Collective::allreduce) {
    return share_with_all(builder, subgroup, own, [&](int rank) { return output.cell(rank); });
  }
  if (!has_output) {
    return builder.send(problem.root, own);
  }
  for (int distance = 1; distance < subgroup.size(); ++distance) {
    builder.receive({subgroup.behind(distance)}, output.cell(subgroup.behind(distance)));
  }
}

Cost pipelined_cost(const Problem& problem, const Parameters& parameters) {
  Cost total = direct_cost(problem);
  if (is_sliced(problem, parameters)) {
    const Cost one_way = local_round(problem, problem.rank_count() - 1, problem.rank_count() - 1);
    total.chunks = problem.rank_count();
    total += one_way;
  }
  return total;
}

std::vector<Parameters> pipelined_variants(const Problem& /*problem*/) {
  return {{{Key::form, whole}}, {{Key::form, slices}}};
}

}  // namespace

void add_shared(Entries& entries) {
  for (const Collective collective : all_collectives) {
    using enum Collective;
    // A long prefix is better served by a chain, and a barrier has nothing to pipeline.
    if (collective == barrier || collective == scan || collective == exscan) {
      continue;
    }
    Algorithm entry{
        .collective = collective,
        .name = "shared",
        .description = "segments pipelined through shared memory",
        .formula = collective == bcast ? "ts + m tw" : "ts + (p-1) m tw",
        .cost = pipelined_cost,
        .build = build_pipelined,
        .is_within_host = true,
    };
    if (has_forms(collective)) {
      entry.formula = "slices: 2 ts + 2 (p-1)/p m tw; whole: ts + (p-1) m tw";
      entry.parameters = form_parameter;
      entry.variants = pipelined_variants;
    }
    entries.push_back(can_be_exchange(collective) ? as_exchange(entry) : entry);
  }
}

}  // namespace tutti
