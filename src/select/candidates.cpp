#include "select/candidates.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace tutti {
namespace {

/// What it takes to set a schedule going, which `short` is spared.
constexpr double executor_seconds = 60e-9;

Machine crowded(Machine machine, const Circumstances& circumstances) {
  if (circumstances.ranks_per_processor > 1) {
    for (LinkModel& link : machine.links) {
      for (LinkModel::Piece& piece : link.pieces) {
        piece.ts = std::max(piece.ts, circumstances.table->costs.yield);
      }
    }
  }
  return machine;
}

/// Allows for what a job has found out about a network that no table has measured.
Machine timed(Machine machine, const Circumstances& circumstances) {
  if (circumstances.timed_ns_per_byte == 0) {
    return machine;
  }
  if (const int crowd = circumstances.ranks_per_processor; crowd > 1) {
    // A busy processor overlaps nothing. Each of its ranks' messages takes a turn to be sent and
    // one to be received, and so does its acknowledgement.
    LinkModel& network = machine.links[static_cast<std::size_t>(Link::network)];
    network.gap = 4 * crowd * network.pieces.front().ts;
    for (LinkModel::Piece& piece : network.pieces) {
      piece.ts = network.gap;
    }
  }
  return with_network(machine, circumstances.timed_ns_per_byte * 1e-9);
}

/// Only an exchange lets a receiver offer more room than it needs, as programs do.
bool needs_exchange(const Problem& problem) {
  using enum Collective;
  const Collective c = problem.collective;
  return (c == gather || c == scatter || lacks_common_size(c)) &&
         (problem.layout->host_count() == 1 || problem.rank_count() == 2);
}

/// The table's postal figures, if the algorithm takes such parameters.
Parameters postal_parameters(const Algorithm& algorithm, const Table::Postal& postal) {
  Parameters values;
  for (const Parameter& parameter : algorithm.parameters) {
    if (parameter.key == Key::ports || parameter.key == Key::latency) {
      const std::int64_t value = parameter.key == Key::ports ? postal.ports : postal.latency;
      values.set(parameter.key, std::clamp(value, parameter.least, parameter.most));
    }
  }
  return values.has(Key::latency) ? values : Parameters{};
}

}  // namespace

bool is_better(const Candidate& left, const Candidate& right) {
  const auto rank_of = [](const Candidate& candidate) {
    return std::tuple{!candidate.can_serve(), candidate.is_last_resort, candidate.picoseconds,
                      !candidate.pick.algorithm->is_exchange};
  };
  return rank_of(left) < rank_of(right);
}

std::optional<std::uint64_t> limit_within(Range sizes, const Pick& pick, Problem problem) {
  const auto serves = [&](std::uint64_t bytes) {
    problem.bytes = bytes;
    return refusal_of(*pick.algorithm, problem, pick.parameters).empty();
  };
  if (serves(sizes.most) || !serves(sizes.least)) {
    return std::nullopt;
  }
  while (sizes.most - sizes.least > 1) {
    const std::uint64_t middle = sizes.least + (sizes.most - sizes.least) / 2;
    (serves(middle) ? sizes.least : sizes.most) = middle;
  }
  return sizes.least;
}

Appraiser::Appraiser(const Problem& problem, const Circumstances& circumstances)
    : problem_(problem),
      machine_(circumstances.table->machine(Wire::fabric)),
      timed_machine_(timed(crowded(circumstances.table->machine(circumstances.wire), circumstances),
                           circumstances)),
      postal_(circumstances.table->postal),
      can_read_peers_(circumstances.can_read_peers),
      costs_(circumstances.costs) {
  problem_.root = 0;
  if (is_any_algorithm_alike(problem_)) {
    machine_ = timed_machine_;
  } else {
    problem_.layout = &problem_.layout->unbound();
  }
  // Packing a sum gains or loses by the data. Only a measured network is worth that bet.
  if (op_kind_of(problem_) == OpKind::integer_sum && problem_.layout->host_count() > 1 &&
      circumstances.table->link(Link::network, circumstances.wire).is_built_in) {
    machine_.encode_seconds_per_byte = machine_.over(Link::network).pieces.back().tw;
  }
}

Candidate Appraiser::appraise(const Algorithm& algorithm, const Parameters& parameters) const {
  Candidate candidate{{&algorithm, parameters}, refusal_of(algorithm, problem_, parameters)};
  if (candidate.can_serve() && parameters.get(Key::copies) == 1 && !can_read_peers_) {
    candidate.refusal = "copies=1 needs ranks that may read each other's memory";
  }
  if (candidate.can_serve()) {
    const Cost cost = costs_ == nullptr ? algorithm.cost(problem_, parameters)
                                        : costs_->cost_of(algorithm, problem_, parameters);
    candidate.pick.parameters = completed(parameters, cost, problem_, machine_);
    const double seconds = predict_seconds(cost, problem_, candidate.pick.parameters, machine_) +
                           (algorithm.is_short ? 0 : executor_seconds);
    candidate.picoseconds = std::llround(std::min(0x1p62, seconds * 1e12));
    candidate.is_last_resort = !algorithm.is_exchange && needs_exchange(problem_);
    if (!is_any_algorithm_alike(problem_) && is_any_segment_alike(cost, problem_)) {
      candidate.pick.parameters = completed(parameters, cost, problem_, timed_machine_);
    }
  }
  return candidate;
}

std::vector<Candidate> Appraiser::variants(const Pick& pick) const {
  const Algorithm& algorithm = *pick.algorithm;
  std::vector<Parameters> settings = variants_of(algorithm, problem_);
  const Parameters postal = settings.front().with(postal_parameters(algorithm, postal_));
  if (std::ranges::find(settings, postal) == settings.end()) {
    settings.push_back(postal);
  }
  std::vector<Candidate> found;
  // Variants that agree come first; only if none serves do the given parameters override the rest.
  for (const bool must_agree : {true, false}) {
    for (const Parameters& setting : settings) {
      const Parameters merged = setting.with(pick.parameters);
      if ((merged == pick.parameters.with(setting)) == must_agree) {
        found.push_back(appraise(algorithm, merged));
      }
    }
    if (std::ranges::any_of(found, &Candidate::can_serve)) {
      break;
    }
  }
  return found;
}

Candidate Appraiser::best(const Pick& pick) const {
  return std::ranges::min(variants(pick), is_better);
}

std::vector<Candidate> Appraiser::ranking() const {
  std::vector<Candidate> ranked;
  for (const Algorithm* algorithm : algorithms_for(problem_.collective)) {
    ranked.push_back(best({algorithm}));
  }
  std::ranges::stable_sort(ranked, is_better);
  return ranked;
}

}  // namespace tutti
