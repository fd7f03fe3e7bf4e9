// The decision: what is forced, then the table's rules, then the model.
#include "select/selector.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "common/limits.hpp"
#include "common/numbers.hpp"
#include "select/candidates.hpp"

namespace tutti {
namespace {

/// Four buckets an octave, so that each power of two ends one.
Range bucket_of(std::uint64_t bytes) {
  constexpr std::uint64_t first_top = 8;
  constexpr std::uint64_t last_top = std::uint64_t{1} << 50;
  if (bytes <= first_top) {
    return bytes == 0 ? Range{0, 0} : Range{1, first_top};
  }
  if (bytes > last_top) {
    return {last_top + 1, Range::unbounded};
  }
  const std::uint64_t width = std::bit_ceil(bytes) / 8;
  const std::uint64_t top = round_up(bytes, width);
  return {top - width + 1, top};
}

/// Keeps the side that holds `bytes` of the cut just above `last_below`.
void cut(Range& range, std::uint64_t last_below, std::uint64_t bytes) {
  if (bytes <= last_below) {
    range.most = std::min(range.most, last_below);
  } else {
    range.least = std::max(range.least, last_below + 1);
  }
}

/// The problem's bucket, cut wherever a rule or an algorithm starts or ends. The cuts do not depend
/// on where in the bucket the size lies, so these ranges never overlap.
Range sizes_alike(const Problem& problem, const Circumstances& circumstances) {
  const Range bucket = bucket_of(problem.bytes);
  Range range = bucket;
  for (const Rule& rule : circumstances.table->rules) {
    if (rule.scope.covers(problem, circumstances.wire)) {
      cut(range, rule.bytes.most, problem.bytes);
      if (rule.bytes.least > 0) {
        cut(range, rule.bytes.least - 1, problem.bytes);
      }
    }
  }
  for (const Algorithm* algorithm : algorithms_for(problem.collective)) {
    if (const std::optional<std::uint64_t> limit = limit_within(bucket, {algorithm}, problem)) {
      cut(range, *limit, problem.bytes);
    }
  }
  return range;
}

class Selection {
 public:
  Selection(const Problem& problem, const Circumstances& circumstances)
      : problem_(problem), circumstances_(circumstances), appraiser_(problem, circumstances) {}

  Choice make() {
    const std::optional<Pick> forced =
        circumstances_.forced == nullptr ? std::nullopt
                                         : (*circumstances_.forced)[index_of(problem_.collective)];
    if (!(forced && obey(*forced)) && !follow_rules()) {
      trust_model();
    }
    choice_.reason = fmt::to_string(fmt::join(reasons_, "; "));
    return choice_;
  }

 private:
  bool settle(const Pick& pick, std::string reason) {
    choice_.pick = pick;
    reasons_.push_back(std::move(reason));
    return true;
  }

  bool obey(const Pick& forced) {
    if (forced.algorithm == nullptr) {
      if (problem_.order == Order::tree) {
        choice_.complaint = fmt::format("the forced {}=host is not bound by TUTTI_REPRODUCIBLE",
                                        name_of(problem_.collective));
      }
      return settle(forced, "forced");
    }
    const Candidate wanted = appraiser_.best(forced);
    if (wanted.can_serve()) {
      return settle(wanted.pick, "forced");
    }
    const std::string name = format_pick(forced);
    reasons_.push_back(fmt::format("forced {} cannot serve: {}", name, wanted.refusal));
    choice_.complaint =
        fmt::format("the forced {}={} cannot serve some calls ({}); another algorithm serves them",
                    name_of(problem_.collective), name, wanted.refusal);
    const Candidate nearest = appraiser_.best(nearest_to(forced));
    return nearest.can_serve() && settle(nearest.pick, "this is the nearest that can");
  }

  [[nodiscard]] Pick with_possible_copies(Pick pick) const {
    if (pick.parameters.get(Key::copies) == 1 && !circumstances_.can_read_peers) {
      pick.parameters.set(Key::copies, 2);
    }
    return pick;
  }

  [[nodiscard]] Pick nearest_to(const Pick& forced) const {
    Pick pick = with_possible_copies(forced);
    if (const std::string_view name = pick.algorithm->substitute;
        !name.empty() && !refusal_of(*pick.algorithm, problem_, pick.parameters).empty()) {
      pick.algorithm = find_algorithm(problem_.collective, name);
    }
    return pick;
  }

  bool follow_rules() {
    return std::ranges::any_of(circumstances_.table->rules, [&](const Rule& rule) {
      if (!rule.bytes.holds(problem_.bytes) || !rule.scope.covers(problem_, circumstances_.wire)) {
        return false;
      }
      // If the rule fell through, the right to read peers would change a sum's bits.
      const Pick pick =
          is_any_algorithm_alike(problem_) ? rule.pick : with_possible_copies(rule.pick);
      const Candidate wanted =
          rule.pick.algorithm == nullptr
              ? Candidate{.refusal = objection_to_host(problem_, circumstances_)}
              : appraiser_.best(pick);
      if (wanted.can_serve()) {
        return settle(wanted.pick, fmt::format("the table's rule at line {}", rule.line));
      }
      reasons_.push_back(fmt::format("{}, of the rule at line {}, cannot serve: {}",
                                     format_pick(rule.pick), rule.line, wanted.refusal));
      return false;
    });
  }

  /// What the model does not know of an exchange.
  [[nodiscard]] Pick adjusted(Pick pick) const {
    if (!pick.algorithm->is_exchange) {
      return pick;
    }
    Parameters& parameters = pick.parameters;
    int ports = parameters.get(Key::ports, 0);
    // Where ranks share processors, each round costs a turn on one. Beside a slow network's time,
    // that is nothing.
    if (circumstances_.ranks_per_processor > 1 && !circumstances_.is_network_slow()) {
      parameters.set(Key::window, largest_window);
      ports *= 4;
    }
    // In an odd team each rank sits a round out, and only a second port keeps its link busy then.
    if (problem_.rank_count() % 2 == 1 && !is_rooted(problem_.collective)) {
      ports = std::max(ports, 2);
    }
    if (parameters.has(Key::ports)) {
      parameters.set(Key::ports, std::min(problem_.rank_count() - 1, ports));
    }
    return pick;
  }

  void trust_model() {
    const std::vector<Candidate> ranking = appraiser_.ranking();
    if (ranking.empty() || !ranking.front().can_serve()) {
      settle({}, "no algorithm of Tutti's can serve the call");
      return;
    }
    // The host MPI may well have shared memory of its own.
    const bool lacks_shared_memory = !problem_.has_shared_memory &&
                                     !circumstances_.is_wire_forced &&
                                     problem_.layout->most_ranks_per_host() > 1;
    if (lacks_shared_memory && objection_to_host(problem_, circumstances_).empty()) {
      settle({}, "ranks on a host have no shared memory");
    } else {
      choice_.is_by_model = reasons_.empty();
      settle(adjusted(ranking.front().pick), "fastest by the model");
    }
  }

  const Problem& problem_;
  const Circumstances& circumstances_;
  Appraiser appraiser_;
  Choice choice_;
  std::vector<std::string> reasons_;
};

/// The model's best, one for each algorithm, and for each that a hierarchy can run between hosts.
std::vector<Pick> favourites_beside(const Pick& chosen, const Problem& problem,
                                    const Circumstances& circumstances) {
  constexpr std::size_t most_favourites = 3;
  // Racing one that is slower still would cost more than it is likely to find.
  constexpr double most_slowdown = 4;
  const Appraiser appraiser{problem, circumstances};
  std::vector<Candidate> taken;
  if (chosen.algorithm != nullptr) {
    taken.push_back(appraiser.best(chosen));
  }
  if (!is_any_algorithm_alike(problem) && (taken.empty() || !taken.front().has_usual_bits)) {
    return {};
  }
  std::vector<Candidate> all;
  for (const Algorithm* algorithm : algorithms_for(problem.collective)) {
    const std::vector<Candidate> variants = appraiser.variants({algorithm});
    all.insert(all.end(), variants.begin(), variants.end());
  }
  std::ranges::stable_sort(all, is_better);
  std::vector<Pick> picks;
  for (const Candidate& candidate : all) {
    const Pick& pick = candidate.pick;
    const auto is_alike = [&](const Candidate& other) {
      const Parameters& theirs = other.pick.parameters;
      return (other.outline == candidate.outline &&
              other.pick.algorithm->is_short == pick.algorithm->is_short) ||
             (other.pick.algorithm == pick.algorithm &&
              theirs.get(Key::across) == pick.parameters.get(Key::across) &&
              theirs.get(Key::form) == pick.parameters.get(Key::form));
    };
    if (picks.size() < most_favourites && candidate.can_serve() && candidate.has_usual_bits &&
        !candidate.is_last_resort && candidate.seconds() <= most_slowdown * all.front().seconds() &&
        std::ranges::none_of(taken, is_alike)) {
      taken.push_back(candidate);
      picks.push_back(pick);
    }
  }
  return picks;
}

std::vector<Parameters> other_ways_of_copying(const Pick& chosen, const Problem& problem,
                                              const Circumstances& circumstances) {
  // Below this, a system call costs more than a copy.
  constexpr std::uint64_t least_single_copy_bytes = 16 << 10;
  constexpr int least_segment_bytes = 4 << 10;
  constexpr double most_segment_bytes = 4 << 20;
  const Cost cost = chosen.algorithm->cost(problem, chosen.parameters);
  const std::uint64_t column_bytes = lacks_common_size(problem.collective)
                                         ? Range::unbounded
                                         : problem.bytes / static_cast<std::uint64_t>(cost.chunks);
  const double posted = problem.has_shared_memory ? posted_cells(cost) : 0;
  std::vector<Parameters> changes;
  if (posted > 0 && circumstances.can_read_peers && column_bytes >= least_single_copy_bytes) {
    const Parameters other_way{{Key::copies, chosen.parameters.get(Key::copies) == 1 ? 2 : 1}};
    changes.push_back(
        can_lend_all(cost, problem)
            ? completed(other_way, cost, problem, circumstances.table->machine(circumstances.wire))
            : other_way);
  }
  const int segment = chosen.parameters.get(Key::segment);
  const double room_bytes =
      posted == 0 ? most_segment_bytes : shared_region_bytes / (cost.is_exchange ? 1 : posted + 1);
  if (is_any_segment_alike(cost, problem) && column_bytes > static_cast<std::uint64_t>(segment)) {
    if (const int factor = 4.0 * segment <= room_bytes ? 4 : 2;
        1.0 * factor * segment <= room_bytes) {
      changes.push_back({{Key::segment, factor * segment}});
    }
    if (segment / 2 >= least_segment_bytes) {
      changes.push_back({{Key::segment, segment / 2}});
    }
  }
  constexpr int most_ports = 64;
  if (const int ports = std::min(problem.rank_count() - 1, most_ports);
      cost.is_exchange && problem.layout->host_count() > 1 &&
      chosen.parameters.get(Key::ports, ports) < ports) {
    changes.push_back({{Key::ports, ports}});
  }
  return changes;
}

}  // namespace

std::vector<Pick> rivals(const Problem& problem, const Circumstances& circumstances,
                         const Pick& chosen) {
  Problem largest = problem;
  largest.root = 0;
  largest.bytes = sizes_alike(largest, circumstances).most;
  std::vector<Pick> picks = favourites_beside(chosen, largest, circumstances);
  if (chosen.algorithm != nullptr && !chosen.algorithm->is_short &&
      problem.collective != Collective::barrier) {
    for (const Parameters& change : other_ways_of_copying(chosen, largest, circumstances)) {
      picks.push_back({chosen.algorithm, chosen.parameters.with(change)});
    }
  }
  return picks;
}

std::string_view objection_to_host(const Problem& problem, const Circumstances& circumstances) {
  if (circumstances.host_objection.empty() && problem.order == Order::tree) {
    return "the host MPI's sums are not reproducible";
  }
  return circumstances.host_objection;
}

Choice choose(const Problem& problem, const Circumstances& circumstances) {
  Problem largest = problem;
  largest.root = 0;
  const Range sizes = sizes_alike(largest, circumstances);
  // What serves the range's largest size serves all of it.
  largest.bytes = sizes.most;
  Choice choice = Selection{largest, circumstances}.make();
  choice.least_bytes = sizes.least;
  choice.most_bytes = sizes.most;
  return choice;
}

}  // namespace tutti
