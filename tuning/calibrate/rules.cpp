#include "calibrate/rules.hpp"

#include <algorithm>
#include <cmath>

namespace tutti::calibrate {
namespace {

constexpr double tolerated_speedup = 0.97;
/// A gain here times a loss there that still leaves a gain half-way.
constexpr double wide_lead = 1.25;
/// A race speaks for sizes up to this many times its own.
constexpr std::uint64_t reach = 2;
/// From here on, time grows with size alone, and the last race speaks for all beyond it.
constexpr std::uint64_t long_message_bytes = 128 << 10;
constexpr std::size_t most_recorded_entrants = 5;

Scope scope_of(const Setting& setting, const Series& series) {
  const Layout& layout = *setting.layout;
  const auto hosts = static_cast<std::uint64_t>(layout.host_count());
  return {.collective = series.collective,
          .hosts = {hosts, hosts},
          .ranks_per_host = {static_cast<std::uint64_t>(layout.fewest_ranks_per_host()),
                             static_cast<std::uint64_t>(layout.most_ranks_per_host())},
          .wire = setting.circumstances.wire,
          .op = series.op};
}

using Races = std::map<std::uint64_t, Standings>;

/// Those that may have this size, best first. A small gain is no noise if the next size has one
/// too.
std::vector<const Contender*> eligible(const Races& races, Races::const_iterator race) {
  const auto next = std::next(race);
  const bool extends_a_range = (race != races.begin() && std::prev(race)->second.winner()) ||
                               (next != races.end() && next->second.winner());
  std::vector<const Contender*> found = race->second.leaders();
  std::erase_if(found, [&](const Contender* entrant) {
    return !(extends_a_range ? entrant->matches_baseline() : entrant->beats_baseline());
  });
  return found;
}

/// The first of `entrants` that is not likely to lose half-way to `far`.
Pick safe_pick(const std::vector<const Contender*>& entrants, const Standings& far) {
  for (const Contender* entrant : entrants) {
    const Contender* there = far.find_like(entrant->pick);
    // Where it did not run, the favourite there stands for it, if that is no slower than the host.
    there = there == nullptr ? far.favourite() : there;
    const double far_speedup = there == nullptr || there->is_barred ? 0 : there->speedup.value();
    if (far_speedup >= tolerated_speedup || entrant->speedup.value() * far_speedup >= wide_lead) {
      return entrant->pick;
    }
  }
  // Tutti's times do not jump as the host's do, so between two wins a wide lead lasts half-way.
  const bool lasts = !entrants.empty() && far.winner() != nullptr &&
                     entrants.front()->speedup.value() >= wide_lead;
  return lasts ? entrants.front()->pick : Pick{};
}

/// One pick must serve every size: the best on average of those that never lose.
Pick all_round_pick(const Series& series) {
  Pick best;
  double best_sum = 0;
  for (const Contender& first : series.races.begin()->second.entrants()) {
    double sum = 0;
    bool wins = false;
    bool loses = false;
    for (const auto& [bytes, race] : series.races) {
      const Contender* entrant = race.find(first.pick);
      loses = loses || entrant == nullptr || entrant->is_barred ||
              entrant->speedup.value() < tolerated_speedup;
      wins = wins || (entrant != nullptr && entrant->beats_baseline());
      sum += entrant == nullptr ? 0 : std::log(entrant->speedup.value());
    }
    if (wins && !loses && sum > best_sum) {
      best = first.pick;
      best_sum = sum;
    }
  }
  return best;
}

/// Whether the last race's winner should keep all longer messages.
bool wins_beyond(const Setting& setting, const Series& series, std::uint64_t bytes,
                 const Pick& pick) {
  if (bytes < long_message_bytes) {
    return false;
  }
  if (pick.algorithm == nullptr || series.op) {
    return true;
  }
  const Appraiser appraiser = setting.appraiser(series, bytes * 64);
  const Candidate candidate = appraiser.best(pick);
  return candidate.can_serve() &&
         candidate.seconds() <= 1.2 * appraiser.ranking().front().seconds();
}

/// Consecutive ranges from size 0 on; equal neighbours are joined.
class RuleList {
 public:
  explicit RuleList(const Scope& scope) : scope_(scope) {}

  void extend_to(std::uint64_t most_bytes, const Pick& pick) {
    if (!rules_.empty() && most_bytes <= rules_.back().bytes.most) {
      return;
    }
    if (rules_.empty() || rules_.back().pick != pick) {
      rules_.push_back({scope_, {rules_.empty() ? 0 : rules_.back().bytes.most + 1}, pick});
    }
    rules_.back().bytes.most = most_bytes;
  }

  /// Where an op's own algorithms do not win, the rules for every op take over.
  std::vector<Rule> finish() && {
    std::erase_if(rules_,
                  [&](const Rule& rule) { return scope_.op && rule.pick.algorithm == nullptr; });
    return std::move(rules_);
  }

 private:
  Scope scope_;
  std::vector<Rule> rules_;
};

}  // namespace

std::vector<Rule> rules_from(const Setting& setting, const Series& series) {
  if (series.races.empty()) {
    return {};
  }
  RuleList rules{scope_of(setting, series)};
  if (!is_sized(series.collective)) {
    rules.extend_to(Range::unbounded, all_round_pick(series));
    return std::move(rules).finish();
  }
  if (series.op) {
    rules.extend_to(series.races.begin()->first - 1, {});
  }
  for (auto race = series.races.begin(); race != series.races.end(); ++race) {
    const auto& [bytes, results] = *race;
    const std::vector<const Contender*> entrants = eligible(series.races, race);
    const Pick winner = entrants.empty() ? Pick{} : entrants.front()->pick;
    rules.extend_to(bytes, winner);
    const auto next = std::next(race);
    if (next == series.races.end()) {
      rules.extend_to(
          wins_beyond(setting, series, bytes, winner) ? Range::unbounded : bytes * reach, winner);
      break;
    }
    const Pick lower = safe_pick(entrants, next->second);
    const auto middle = static_cast<std::uint64_t>(
        std::sqrt(static_cast<double>(bytes) * static_cast<double>(next->first)));
    const std::optional<std::uint64_t> limit =
        lower.algorithm == nullptr
            ? std::nullopt
            : limit_within({bytes, next->first}, lower, setting.problem(series, bytes));
    rules.extend_to(limit.value_or(middle), lower);
    rules.extend_to(next->first - 1, safe_pick(eligible(series.races, next), results));
  }
  return std::move(rules).finish();
}

std::vector<Measurement> measurements_from(const Setting& setting, const Series& series) {
  std::vector<Measurement> measurements;
  for (const auto& [bytes, race] : series.races) {
    Measurement measurement{scope_of(setting, series),
                            series.collective == Collective::barrier ? 0 : bytes};
    const std::vector<const Contender*> leaders = race.leaders();
    std::vector<const Contender*> entrants;
    for (const Contender& entrant : race.entrants()) {
      entrants.push_back(&entrant);
    }
    // The baseline and the leaders, and then the fastest of the rest.
    std::ranges::stable_sort(entrants, std::greater{}, [&](const Contender* entrant) {
      return std::pair{entrant->is_baseline || std::ranges::count(leaders, entrant) > 0,
                       entrant->lead.value()};
    });
    for (const Contender* entrant : entrants) {
      const std::string name = format_pick(entrant->pick);
      if ((entrant->is_baseline || measurement.times.size() < most_recorded_entrants) &&
          std::ranges::count(measurement.times, name, &Measurement::Time::algorithm) == 0) {
        measurement.times.push_back({name, race.seconds_of(*entrant)});
      }
    }
    std::ranges::stable_sort(measurement.times, {}, &Measurement::Time::seconds);
    measurements.push_back(measurement);
  }
  return measurements;
}

bool fabric_beats_native(const Table& table) {
  constexpr double clear_gain = 1.05;
  const LinkEntry& fabric = table.link(Link::network, WireKind::fabric);
  const LinkEntry& native = table.link(Link::network, WireKind::mpi);
  std::vector<double> speedups;
  for (const Point& point : fabric.points) {
    if (const auto other = std::ranges::find(native.points, point.bytes, &Point::bytes);
        other != native.points.end()) {
      speedups.push_back(other->seconds / point.seconds);
    }
  }
  return fabric.wire == WireKind::fabric && native.wire == WireKind::mpi && !speedups.empty() &&
         geometric_mean_of(speedups) > clear_gain;
}

double model_error(const Setting& setting, const std::vector<Series>& all_series) {
  std::vector<double> errors;
  for (const Series& series : all_series) {
    for (const auto& [bytes, race] : series.races) {
      // The model is not told the size of these calls.
      if (lacks_common_size(series.collective)) {
        continue;
      }
      const Appraiser appraiser = setting.appraiser(series, bytes);
      for (const Contender& entrant : race.entrants()) {
        if (!entrant.is_baseline) {
          errors.push_back(
              std::abs(appraiser.best(entrant.pick).seconds() / race.seconds_of(entrant) - 1));
        }
      }
    }
  }
  return errors.empty() ? 0 : median_of(errors);
}

}  // namespace tutti::calibrate
