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

bool Contender::matches_baseline() const {
  return !is_barred && speedup.value() >= 1 && !speedup.is_often_below(clear_loss);
}

bool Contender::beats_baseline() const {
  return matches_baseline() && speedup.value() > margin && speedup.least() > 1;
}

void Standings::record(const std::vector<Pick>& picks,
                       const std::vector<std::vector<double>>& rounds, std::size_t baseline_count) {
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
      Contender& entrant = *std::ranges::find(entrants_, picks[index], &Contender::pick);
      entrant.speedup.add_heat(*baseline, rounds[index]);
      entrant.lead.add_heat(*favourites, rounds[index]);
    }
  }
}

void Standings::set_barred(const Pick& pick, bool is_barred) {
  if (const auto entrant = std::ranges::find(entrants_, pick, &Contender::pick);
      entrant != entrants_.end()) {
    entrant->is_barred = is_barred;
  }
}

const Contender* Standings::favourite() const {
  const auto entrant = std::ranges::find(entrants_, false, &Contender::is_baseline);
  return entrant == entrants_.end() ? nullptr : &*entrant;
}

const Contender* Standings::find(const Pick& pick) const {
  const auto entrant = std::ranges::find(entrants_, pick, &Contender::pick);
  return entrant == entrants_.end() ? nullptr : &*entrant;
}

const Contender* Standings::find_like(const Pick& pick) const {
  if (const Contender* same = find(pick)) {
    return same;
  }
  const auto entrant = std::ranges::find_if(
      entrants_, [&](const Contender& other) { return other.pick.algorithm == pick.algorithm; });
  return entrant == entrants_.end() ? nullptr : &*entrant;
}

double Standings::seconds_of(const Contender& entrant) const {
  return median_of(favourites_seconds_) / entrant.lead.value();
}

std::vector<const Contender*> Standings::leaders() const {
  std::vector<const Contender*> found;
  for (const Contender& entrant : entrants_) {
    if (!entrant.is_baseline && !entrant.is_barred && entrant.lead.least() > margin) {
      found.push_back(&entrant);
    }
  }
  std::ranges::stable_sort(found, std::greater{},
                           [](const Contender* entrant) { return entrant->lead.least(); });
  if (const Contender* last = favourite()) {
    found.push_back(last);
  }
  return found;
}

const Contender* Standings::winner() const {
  const std::vector<const Contender*> ordered = leaders();
  const auto first = std::ranges::find_if(ordered, &Contender::beats_baseline);
  return first == ordered.end() ? nullptr : *first;
}

std::vector<const Contender*> Standings::rivals() const {
  const std::vector<const Contender*> ordered = leaders();
  std::vector<const Contender*> found;
  for (const Contender& entrant : entrants_) {
    if (!entrant.is_baseline && &entrant != favourite() && &entrant != ordered.front() &&
        entrant.lead.most() > worthwhile_gain * ordered.front()->lead.value()) {
      found.push_back(&entrant);
    }
  }
  std::ranges::stable_sort(found, std::greater{},
                           [](const Contender* entrant) { return entrant->lead.most(); });
  return found;
}

bool Standings::is_close() const {
  if (const Contender* entrant = winner()) {
    return entrant->speedup.least() < worthwhile_gain;
  }
  return std::ranges::any_of(leaders(), [](const Contender* entrant) {
    return entrant->speedup.most() > worthwhile_gain;
  });
}

bool Standings::is_too_noisy() const {
  constexpr double widest_doubt = 1.2;
  const auto is_erratic = [](const Contender* entrant) {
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
