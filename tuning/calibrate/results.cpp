#include "calibrate/results.hpp"

#include <algorithm>
#include <cmath>

namespace tutti::calibrate {
namespace {

/// Below this, a gain is not worth leaving the host MPI or the model's favourite.
constexpr double margin = 1.02;
/// What a user would notice.
constexpr double clear_loss = 0.95;
constexpr double worthwhile_gain = 1.05;

}  // namespace

bool Entrant::matches_baseline() const {
  return !is_barred && speedup.value() >= 1 && !speedup.is_often_below(clear_loss);
}

bool Entrant::beats_baseline() const {
  return matches_baseline() && speedup.value() > margin && speedup.least() > 1;
}

void Race::record(const std::vector<Pick>& picks, const std::vector<std::vector<double>>& rounds,
                  std::size_t baseline_count) {
  const std::vector<double>* baseline = &rounds.front();
  const std::vector<double>* favourites = nullptr;
  for (std::size_t index = 0; index < picks.size(); ++index) {
    if (rounds[index].empty()) {
      set_barred(picks[index], true);
      continue;
    }
    if (find(picks[index]) == nullptr) {
      entrants_.push_back({.pick = picks[index], .is_baseline = index < baseline_count});
    }
    if (index < baseline_count && median_of(rounds[index]) < median_of(*baseline)) {
      baseline = &rounds[index];
    } else if (find(picks[index]) == favourite()) {
      favourites = &rounds[index];
    }
  }
  // If the favourite failed, the host MPI stands in for it.
  favourites = favourites == nullptr ? &rounds.front() : favourites;
  favourites_seconds_.push_back(median_of(*favourites));
  for (std::size_t index = 0; index < picks.size(); ++index) {
    if (!rounds[index].empty()) {
      Entrant& entrant = *std::ranges::find(entrants_, picks[index], &Entrant::pick);
      entrant.speedup.add_heat(*baseline, rounds[index]);
      entrant.lead.add_heat(*favourites, rounds[index]);
    }
  }
}

void Race::set_barred(const Pick& pick, bool is_barred) {
  if (const auto entrant = std::ranges::find(entrants_, pick, &Entrant::pick);
      entrant != entrants_.end()) {
    entrant->is_barred = is_barred;
  }
}

const Entrant* Race::favourite() const {
  const auto entrant = std::ranges::find(entrants_, false, &Entrant::is_baseline);
  return entrant == entrants_.end() ? nullptr : &*entrant;
}

const Entrant* Race::find(const Pick& pick) const {
  const auto entrant = std::ranges::find(entrants_, pick, &Entrant::pick);
  return entrant == entrants_.end() ? nullptr : &*entrant;
}

const Entrant* Race::find_like(const Pick& pick) const {
  if (const Entrant* same = find(pick)) {
    return same;
  }
  const auto entrant = std::ranges::find_if(
      entrants_, [&](const Entrant& other) { return other.pick.algorithm == pick.algorithm; });
  return entrant == entrants_.end() ? nullptr : &*entrant;
}

double Race::seconds_of(const Entrant& entrant) const {
  return median_of(favourites_seconds_) / entrant.lead.value();
}

std::vector<const Entrant*> Race::leaders() const {
  std::vector<const Entrant*> found;
  for (const Entrant& entrant : entrants_) {
    if (!entrant.is_baseline && !entrant.is_barred && entrant.lead.least() > margin) {
      found.push_back(&entrant);
    }
  }
  std::ranges::stable_sort(found, std::greater{},
                           [](const Entrant* entrant) { return entrant->lead.least(); });
  if (const Entrant* last = favourite()) {
    found.push_back(last);
  }
  return found;
}

const Entrant* Race::winner() const {
  const std::vector<const Entrant*> ordered = leaders();
  const auto first = std::ranges::find_if(ordered, &Entrant::beats_baseline);
  return first == ordered.end() ? nullptr : *first;
}

std::vector<const Entrant*> Race::rivals() const {
  const std::vector<const Entrant*> ordered = leaders();
  std::vector<const Entrant*> found;
  for (const Entrant& entrant : entrants_) {
    if (!entrant.is_baseline && &entrant != favourite() && &entrant != ordered.front() &&
        entrant.lead.most() > worthwhile_gain * ordered.front()->lead.value()) {
      found.push_back(&entrant);
    }
  }
  std::ranges::stable_sort(found, std::greater{},
                           [](const Entrant* entrant) { return entrant->lead.most(); });
  return found;
}

bool Race::is_close() const {
  if (const Entrant* entrant = winner()) {
    return entrant->speedup.least() < worthwhile_gain;
  }
  return std::ranges::any_of(
      leaders(), [](const Entrant* entrant) { return entrant->speedup.most() > worthwhile_gain; });
}

bool Race::is_too_noisy() const {
  constexpr double widest_doubt = 1.2;
  const auto is_erratic = [](const Entrant* entrant) {
    const Ratio& speedup = entrant->speedup;
    const bool may_gain_or_not = speedup.least() < 1 && speedup.most() > worthwhile_gain;
    return (may_gain_or_not && speedup.most() > widest_doubt * speedup.least()) ||
           (speedup.value() > worthwhile_gain && speedup.is_often_below(clear_loss));
  };
  return winner() == nullptr && std::ranges::any_of(leaders(), is_erratic);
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
