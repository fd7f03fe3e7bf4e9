#include "calibrate/shortlist.hpp"

#include <algorithm>
#include <set>

#include "common/limits.hpp"

namespace tutti::calibrate {
namespace {

/// The model is never so wrong that something this much slower wins.
constexpr double hopeless_factor = 3;
/// Encoding pays only by sending less, and the model counts bytes well.
constexpr double hopeless_factor_if_encoding = 1.1;
constexpr int smallest_segment_bytes = 2 << 10;
constexpr int largest_segment_bytes = 4 << 20;
/// Below this, a system call costs more than the copy that it saves.
constexpr std::uint64_t single_copy_bytes = 16 << 10;
constexpr std::uint64_t typical_long_bytes = 1 << 20;

/// Whether the model prices the algorithm for passes that encode the data.
bool encodes(const Problem& problem, const Pick& pick) {
  return pick.algorithm->cost(problem, pick.parameters).encoded > 0;
}

/// Each algorithm's best variant, and the favourite's second best, unless they have no chance.
std::vector<Candidate> hopefuls(const Setting& setting, const Series& series, std::uint64_t bytes) {
  const Problem problem = setting.problem(series, bytes);
  const Appraiser appraiser = setting.appraiser(series, bytes);
  std::vector<Candidate> found = appraiser.ranking();
  const double limit =
      found.front().seconds() * (series.op ? hopeless_factor_if_encoding : hopeless_factor);
  const auto is_hopeless = [&](const Candidate& candidate) {
    return !candidate.can_serve() || encodes(problem, candidate.pick) != series.op.has_value() ||
           candidate.seconds() > limit;
  };
  std::erase_if(found, is_hopeless);
  if (!found.empty()) {
    std::vector<Candidate> variants = appraiser.variants({found.front().pick.algorithm});
    std::ranges::stable_sort(variants, is_better);
    if (variants.size() > 1 && !is_hopeless(variants[1])) {
      found.insert(found.begin() + 1, variants[1]);
    }
  }
  return found;
}

}  // namespace

std::vector<Pick> favourites(const Setting& setting, const Series& series, std::uint64_t bytes) {
  std::vector<Pick> picks;
  std::vector<Pick> twins;
  std::set<std::int64_t> prices;
  for (const Candidate& candidate : hopefuls(setting, series, bytes)) {
    (prices.insert(candidate.picoseconds).second ? picks : twins).push_back(candidate.pick);
  }
  picks.insert(picks.end(), twins.begin(), twins.end());
  return picks;
}

std::vector<Pick> retunings(const Setting& setting, const Series& series, std::uint64_t bytes,
                            const Pick& pick) {
  if (series.collective == Collective::barrier || pick.algorithm->is_short) {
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

std::vector<Pick> all_rounders(const Setting& setting, const Series& series) {
  constexpr std::size_t most_favourites = 2;
  std::vector<Pick> picks = favourites(setting, series, 0);
  picks.resize(std::min(picks.size(), most_favourites));
  if (!picks.empty()) {
    for (const Pick& pick : retunings(setting, series, typical_long_bytes, picks.front())) {
      if (pick.parameters.get(Key::segment) >= picks.front().parameters.get(Key::segment)) {
        picks.push_back(pick);
      }
    }
  }
  return picks;
}

}  // namespace tutti::calibrate
