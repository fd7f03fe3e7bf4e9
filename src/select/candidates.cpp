#include "select/candidates.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "algorithms/patterns/exchange.hpp"

namespace tutti {
namespace {

/// What it takes to set a schedule going, which `short` is spared.
constexpr double executor_seconds = 60e-9;

/// The table's machine, with what the job has found out about its processors and its network.
Machine observed_machine(const Circumstances& circumstances) {
  Machine machine = circumstances.table->machine(circumstances.wire);
  if (circumstances.timed_network) {
    machine = with_network(machine, *circumstances.timed_network);
  }
  const int crowd = circumstances.ranks_per_processor;
  if (crowd == 1) {
    return machine;
  }
  // A message waits for its receiver's turn, which is half of the crowd away.
  const double turn = circumstances.table->costs.yield * crowd / 2;
  for (LinkModel& link : machine.links) {
    for (LinkModel::Line& line : link.lines) {
      line.ts = std::max(line.ts, turn);
    }
  }
  if (!circumstances.is_network_slow()) {
    machine.ranks_per_processor = crowd;
    return machine;
  }
  // A busy processor overlaps nothing. Each of its ranks' messages takes a turn to be sent and one
  // to be received, and so does its acknowledgement.
  constexpr double seconds_of_a_turn = 12e-6;
  LinkModel& network = machine.links[static_cast<std::size_t>(Link::network)];
  const double waiting = 4 * crowd * seconds_of_a_turn;
  network.gap += waiting;
  network.lines.front().ts = std::max(network.lines.front().ts, network.gap);
  return machine;
}

/// Whether a receiver that offers more room than it needs, as programs do, and so sees another size
/// than its sender, is sure to wait for the same rank.
bool forgives_more_room(const Algorithm& algorithm, const Cost& cost, const Problem& problem) {
  using enum Collective;
  const Collective c = problem.collective;
  const Layout& layout = *problem.layout;
  if (c == bcast && layout.host_count() == 1 && problem.has_shared_memory) {
    constexpr int most_direct_readers = 16;
    const int readers = layout.rank_count() - 1;
    const bool is_relayed = readers > most_direct_readers && layout.cache_count() > 1;
    return algorithm.is_within_host && is_relayed == (cost.readers < readers);
  }
  const bool must_be_exchange = (c == gather || c == scatter || lacks_common_size(c)) &&
                                (layout.host_count() == 1 || layout.rank_count() == 2);
  return algorithm.is_exchange || !must_be_exchange;
}

/// Whether it forwards blocks that are long enough to travel alone. On a switch that only adds
/// copies, which the model takes to be hidden behind the network.
bool relays_long_blocks(const Algorithm& algorithm, const Problem& problem) {
  constexpr std::uint64_t long_block_bytes = 16 << 10;
  return can_be_exchange(problem.collective) && !algorithm.is_exchange &&
         problem.bytes > long_block_bytes && problem.layout->grid().kind == Grid::Kind::crossbar;
}

/// On a mesh or torus the best algorithms have orders of their own.
bool wants_layout_order(const Layout& layout) {
  return layout.grid().kind == Grid::Kind::crossbar || layout.host_count() == 1;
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
      machine_(observed_machine(circumstances)),
      steady_machine_(circumstances.table->machine(WireKind::fabric)),
      postal_(circumstances.table->postal),
      can_read_peers_(circumstances.can_read_peers),
      costs_(circumstances.costs) {
  problem_.root = 0;
  // Packing a sum gains or loses by the data. Only a measured network is worth that bet.
  if (op_kind_of(problem_) == OpKind::integer_sum && problem_.layout->host_count() > 1 &&
      circumstances.table->link(Link::network, circumstances.wire).is_built_in) {
    machine_.encode_seconds_per_byte = machine_.over(Link::network).lines.back().tw;
  }
}

Candidate Appraiser::appraise(const Algorithm& algorithm, const Parameters& parameters) const {
  Candidate candidate{{&algorithm, parameters}, refusal_of(algorithm, problem_, parameters)};
  if (candidate.can_serve() && parameters.get(Key::copies) == 1 && !can_read_peers_) {
    candidate.refusal = "copies=1 needs ranks that may read each other's memory";
  }
  if (!candidate.can_serve()) {
    return candidate;
  }
  const auto cost_of = [&](const Problem& problem) {
    return costs_ == nullptr ? algorithm.cost(problem, parameters)
                             : costs_->cost_of(algorithm, problem, parameters);
  };
  const auto price = [&](const Cost& cost, const Problem& problem, const Machine& machine) {
    candidate.pick.parameters = completed(parameters, cost, problem, machine);
    const double seconds = predict_seconds(cost, problem, candidate.pick.parameters, machine) +
                           (algorithm.is_short ? 0 : executor_seconds);
    candidate.picoseconds = std::llround(std::min(0x1p62, seconds * 1e12));
  };
  const Cost cost = cost_of(problem_);
  for (const Traffic& traffic : cost.links) {
    candidate.outline[0] += traffic.rounds;
    candidate.outline[1] += traffic.messages;
    candidate.outline[2] += traffic.volume / cost.chunks;
  }
  candidate.has_usual_bits = is_any_algorithm_alike(problem_) || cost.keeps_layout_order;
  candidate.is_last_resort =
      !forgives_more_room(algorithm, cost, problem_) || relays_long_blocks(algorithm, problem_);
  if (is_any_algorithm_alike(problem_) ||
      (cost.keeps_layout_order && wants_layout_order(*problem_.layout))) {
    price(cost, problem_, machine_);
    return candidate;
  }
  // Among these the choice changes bits, so only the hosts and the table may steer it.
  Problem steady = problem_;
  steady.layout = &problem_.layout->unbound();
  price(steady.layout == problem_.layout ? cost : cost_of(steady), steady, steady_machine_);
  candidate.is_last_resort = wants_layout_order(*problem_.layout);
  if (is_any_segment_alike(cost, problem_)) {
    candidate.pick.parameters = completed(parameters, cost, problem_, machine_);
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
