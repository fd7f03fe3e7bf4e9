#include "calibrate/results.hpp"

#include <algorithm>
#include <cmath>

namespace tutti::calibrate {
namespace {

/// Below this, a gain is not worth leaving the host MPI or the model's favourite.
constexpr double margin = 1.025;

/// The sign test's place in the sorted values, counted from either end.
double bound_on_median(std::vector<double> values, bool is_upper) {
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  const auto place = static_cast<std::size_t>(std::max(0.0, count / 2 - 0.65 * std::sqrt(count)));
  return values[is_upper ? values.size() - 1 - place : place];
}

}  // namespace

double Entrant::least_speedup() const { return bound_on_median(speedups, false); }
double Entrant::most_speedup() const { return bound_on_median(speedups, true); }
bool Entrant::beats_baseline() const { return speedup() > margin && least_speedup() > 1; }

void Race::record(const std::vector<Pick>& picks, const std::vector<std::vector<double>>& rounds,
                  std::size_t baseline_count) {
  ++heats;
  const std::vector<double>* baseline = &rounds.front();
  for (std::size_t index = 1; index < baseline_count; ++index) {
    if (!rounds[index].empty() && median_of(rounds[index]) < median_of(*baseline)) {
      baseline = &rounds[index];
    }
  }
  for (std::size_t index = 0; index < picks.size(); ++index) {
    if (rounds[index].empty()) {
      continue;
    }
    auto entrant = std::ranges::find(entrants, picks[index], &Entrant::pick);
    if (entrant == entrants.end()) {
      entrant =
          entrants.insert(entrant, {.pick = picks[index], .is_baseline = index < baseline_count});
    }
    for (std::size_t round = 0; round < rounds[index].size(); ++round) {
      entrant->seconds.push_back(rounds[index][round]);
      entrant->speedups.push_back((*baseline)[round] / rounds[index][round]);
    }
  }
}

const Entrant* Race::find(const Pick& pick) const {
  const auto entrant = std::ranges::find(entrants, pick, &Entrant::pick);
  return entrant == entrants.end() ? nullptr : &*entrant;
}

const Entrant* Race::find_like(const Pick& pick) const {
  if (const Entrant* same = find(pick)) {
    return same;
  }
  for (const Entrant* entrant : order()) {
    if (entrant->pick.algorithm == pick.algorithm) {
      return entrant;
    }
  }
  return nullptr;
}

std::vector<const Entrant*> Race::order() const {
  std::vector<const Entrant*> ordered;
  for (const Entrant& entrant : entrants) {
    if (!entrant.is_baseline) {
      const auto passed = std::ranges::find_if(ordered, [&](const Entrant* earlier) {
        return entrant.speedup() > margin * earlier->speedup();
      });
      ordered.insert(passed, &entrant);
    }
  }
  return ordered;
}

const Entrant* Race::winner() const {
  const std::vector<const Entrant*> ordered = order();
  const auto first = std::ranges::find_if(ordered, &Entrant::beats_baseline);
  return first == ordered.end() ? nullptr : *first;
}

bool Race::is_close() const {
  constexpr double worthwhile_gain = 1.08;
  const Entrant* leader = winner();
  const double assured = leader == nullptr ? 1 : leader->least_speedup();
  return std::ranges::any_of(order(), [&](const Entrant* rival) {
    return rival != leader && rival->most_speedup() > worthwhile_gain * assured;
  });
}

Problem Setting::problem(const Series& series, std::uint64_t bytes) const {
  Problem problem{.collective = series.collective,
                  .layout = layout,
                  .bytes = is_sized(series.collective) ? bytes : 0,
                  .has_shared_memory = has_shared_memory};
  set_op(problem, series.op.value_or(OpKind::float_sum));
  return problem;
}

}  // namespace tutti::calibrate
