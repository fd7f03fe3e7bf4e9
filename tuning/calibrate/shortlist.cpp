#include "calibrate/shortlist.hpp"

#include <algorithm>

#include "common/limits.hpp"

namespace tutti::calibrate {
namespace {

constexpr std::size_t most_algorithms = 3;
/// The model is never so wrong that something this much slower wins.
constexpr std::int64_t hopeless_factor = 3;
constexpr int smallest_segment_bytes = 2 << 10;
constexpr int largest_segment_bytes = 4 << 20;
/// Below this, a system call costs more than the copy that it saves.
constexpr std::uint64_t single_copy_bytes = 16 << 10;

/// Whether the model prices the algorithm for passes that encode the data.
bool encodes(const Problem& problem, const Pick& pick) {
  return pick.algorithm->cost(problem, pick.parameters).encoded > 0;
}

}  // namespace

std::vector<Pick> shortlist(const Setting& setting, const Series& series, std::uint64_t bytes) {
  const Problem problem = setting.problem(series, bytes);
  const Appraiser appraiser = setting.appraiser(series, bytes);
  const std::vector<Candidate> ranking = appraiser.ranking();
  std::vector<Pick> picks;
  const auto add_if_hopeful = [&](const Candidate& candidate) {
    if (candidate.can_serve() && encodes(problem, candidate.pick) == series.op.has_value() &&
        candidate.picoseconds / hopeless_factor <= ranking.front().picoseconds) {
      picks.push_back(candidate.pick);
    }
  };
  for (const Candidate& candidate : ranking) {
    if (picks.size() < most_algorithms) {
      add_if_hopeful(candidate);
    }
  }
  if (!picks.empty()) {
    std::vector<Candidate> variants = appraiser.variants({picks.front().algorithm});
    std::ranges::stable_sort(variants, is_better);
    if (variants.size() > 1) {
      add_if_hopeful(variants[1]);
    }
  }
  return picks;
}

std::vector<Pick> retunings(const Setting& setting, const Series& series, std::uint64_t bytes,
                            const Pick& pick) {
  if (pick.algorithm->is_short_exchange || !is_sized(series.collective)) {
    return {};
  }
  const Cost cost = pick.algorithm->cost(setting.problem(series, bytes), pick.parameters);
  const double shared_cells = setting.has_shared_memory
                                  ? cost.over(Link::cache).busiest + cost.over(Link::host).busiest
                                  : 0;
  const double column_bytes = static_cast<double>(bytes) / cost.chunks;
  const int segment = pick.parameters.get(Key::segment);
  std::vector<Pick> picks;
  const auto add = [&](const Parameters& changes) {
    picks.push_back({pick.algorithm, pick.parameters.with(changes)});
  };
  const double largest =
      shared_cells > 0 ? shared_region_bytes / (shared_cells + 1) : largest_segment_bytes;
  for (const int other : {segment * 2, segment * 8, segment / 2}) {
    // Once a column fits one segment, larger ones change nothing.
    if (other >= smallest_segment_bytes && other <= largest &&
        column_bytes > (other > 2 * segment ? 2 * segment : std::min(segment, other))) {
      add({{Key::segment, other}});
    }
  }
  if (const int window = pick.parameters.get(Key::window); column_bytes > 2.0 * segment) {
    add({{Key::window, window == 4 ? 2 : 4}});
  }
  if (shared_cells > 0 && setting.circumstances.can_read_peers && bytes >= single_copy_bytes) {
    add({{Key::copies, pick.parameters.get(Key::copies) == 1 ? 2 : 1}});
  }
  return picks;
}

}  // namespace tutti::calibrate
