#include "calibrate/campaign.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "calibrate/budget.hpp"
#include "calibrate/shortlist.hpp"
#include "common/numbers.hpp"

namespace tutti::calibrate {
namespace {

constexpr std::uint64_t word_bytes = 8;
constexpr std::array<std::uint64_t, 8> ladder = {8,        64,        512,     4 << 10,
                                                 32 << 10, 256 << 10, 2 << 20, 16 << 20};
constexpr std::uint64_t shortest_encoded_bytes = 4 << 10;
constexpr std::uint64_t largest_buffer_bytes = 32 << 20;
constexpr int most_heats_per_race = 5;
constexpr int most_tunings = 2;

bool is_main(const Series& series) { return series.collective <= Collective::alltoall; }

void add_once(std::vector<Pick>& picks, const Pick& pick) {
  if (std::ranges::find(picks, pick) == picks.end()) {
    picks.push_back(pick);
  }
}

/// What could be raced next.
struct Step {
  enum class Kind : std::uint8_t { open, tune, repeat };

  Series* series = nullptr;
  std::uint64_t bytes = 0;
  Kind kind = Kind::open;

  friend auto operator<=>(const Step&, const Step&) = default;
};

class Campaign {
 public:
  Campaign(const Setting& setting, Track& track)
      : setting_(setting), track_(track), budget_(setting, track.seconds_left()) {
    for (const Collective collective : all_collectives) {
      for (const OpKind op : {OpKind::min_max, OpKind::integer_sum}) {
        if (reduces(collective) && !shortlist(setting, {collective, op}, ladder.back()).empty()) {
          series_.push_back({collective, op});
        }
      }
    }
    for (const Collective collective : all_collectives) {
      series_.push_back({collective});
    }
  }

  std::vector<Series> run() {
    climb([](const Series& series) { return is_main(series) && !series.op; });
    climb([](const Series& series) { return series.op.has_value(); });
    climb([](const Series& series) { return !is_main(series) && !series.op; });
    while (const std::optional<Step> step = most_useful_step()) {
      take(*step);
    }
    return series_;
  }

 private:
  /// Size by size, so that a budget that runs out leaves only long messages to the model.
  void climb(bool (*is_wanted)(const Series&)) {
    for (const std::uint64_t bytes : ladder) {
      for (Series& series : series_) {
        if (is_wanted(series) && (!series.op || bytes >= shortest_encoded_bytes) &&
            (series.collective != Collective::barrier || bytes == ladder.front())) {
          take({&series, bytes});
        }
      }
    }
  }

  [[nodiscard]] std::optional<Step> most_useful_step() {
    std::optional<Step> best;
    double best_worth = 0;
    for (Series& series : series_) {
      const auto consider = [&](std::uint64_t bytes, Step::Kind kind, double worth) {
        const Step step{&series, bytes, kind};
        worth *= is_main(series) ? 3 : 1;
        if (worth > best_worth && !abandoned_.contains(step)) {
          best = step;
          best_worth = worth;
        }
      };
      for (auto race = series.races.begin(); race != series.races.end(); ++race) {
        const auto& [bytes, results] = *race;
        if (results.tunings < most_tunings) {
          consider(bytes, Step::Kind::tune, results.winner() == nullptr ? 4 : 3);
        }
        if (results.heats < most_heats_per_race && results.is_close()) {
          consider(bytes, Step::Kind::repeat,
                   (results.winner() == nullptr ? 4.0 : 2.0) / results.heats);
        }
        if (const auto next = std::next(race); next != series.races.end()) {
          const auto [between, worth] = gap_between(series, *race, *next);
          consider(between, Step::Kind::open, worth);
        } else if (series.collective != Collective::barrier && bytes < ladder.back()) {
          consider(bytes * 2, Step::Kind::open, 1);
        }
      }
    }
    return best;
  }

  /// The size to race between two that were, and what that is worth.
  [[nodiscard]] std::pair<std::uint64_t, double> gap_between(const Series& series,
                                                             const auto& lower,
                                                             const auto& upper) const {
    const Entrant* below = lower.second.winner();
    const Entrant* above = upper.second.winner();
    const auto least = static_cast<double>(lower.first);
    const double octaves = std::log2(static_cast<double>(upper.first) / least);
    // Whatever takes over at an algorithm's limit is at its worst just beyond it.
    if (const std::optional<std::uint64_t> limit =
            below == nullptr ? std::nullopt
                             : limit_within({lower.first, upper.first}, below->pick,
                                            setting_.problem(series, 0));
        limit && is_sized(series.collective) && round_up(*limit + 1, word_bytes) < upper.first) {
      return {round_up(*limit + 1, word_bytes), 8};
    }
    const bool is_settled = below != nullptr && above != nullptr &&
                            below->pick.algorithm == above->pick.algorithm &&
                            std::min(below->speedup(), above->speedup()) > 1.3;
    const double step = octaves > 1.5 ? std::exp2(std::round(octaves / 2)) : 1.5;
    const auto between = round_up(static_cast<std::uint64_t>(least * step), word_bytes);
    const bool is_needed = between < upper.first && octaves > (is_settled ? 1.5 : 0.75);
    return {between, !is_needed ? 0 : is_settled ? octaves / 2 : 1.5 * octaves};
  }

  /// Those that lead at the nearest sizes on both sides must show how they do here.
  void add_neighbours(std::vector<Pick>& picks, const Series& series, std::uint64_t bytes) const {
    const auto add_leader = [&](const Race& race) {
      const std::vector<const Entrant*> order = race.order();
      if (!order.empty() && setting_.appraiser(series, bytes).best(order[0]->pick).can_serve()) {
        add_once(picks, order[0]->pick);
      }
    };
    if (const auto below = series.races.lower_bound(bytes); below != series.races.begin()) {
      add_leader(std::prev(below)->second);
    }
    if (const auto above = series.races.upper_bound(bytes); above != series.races.end()) {
      add_leader(above->second);
    }
  }

  [[nodiscard]] std::vector<Pick> contenders_for(const Step& step) const {
    const Series& series = *step.series;
    std::vector<Pick> picks;
    if (step.kind == Step::Kind::open) {
      picks = shortlist(setting_, series, step.bytes);
    } else if (const Race& race = series.races.at(step.bytes); step.kind == Step::Kind::repeat) {
      for (const Entrant* entrant : race.order()) {
        if (picks.size() < 3) {
          picks.push_back(entrant->pick);
        }
      }
    } else if (!race.order().empty()) {
      const Pick leader = race.order().front()->pick;
      picks = retunings(setting_, series, step.bytes, leader);
      std::erase_if(picks, [&](const Pick& pick) { return race.find(pick) != nullptr; });
      if (!picks.empty()) {
        picks.insert(picks.begin(), leader);
      }
    }
    if (!picks.empty() && !series.op) {
      add_neighbours(picks, series, step.bytes);
    }
    return picks;
  }

  /// The host MPI, and for a series with an op also what would serve without its algorithms.
  [[nodiscard]] std::vector<Pick> baseline_for(const Series& series, std::uint64_t bytes) const {
    std::vector<Pick> picks(1);
    if (series.op) {
      const Series& general = *std::ranges::find_if(series_, [&](const Series& other) {
        return other.collective == series.collective && !other.op;
      });
      const auto race = general.races.find(bytes);
      if (race != general.races.end() && !race->second.order().empty()) {
        picks.push_back(race->second.order().front()->pick);
      } else if (const std::vector<Pick> best = shortlist(setting_, general, bytes);
                 !best.empty()) {
        picks.push_back(best.front());
      }
    }
    return picks;
  }

  void take(const Step& step) {
    Series& series = *step.series;
    Heat heat{.collective = series.collective,
              .op = series.op.value_or(OpKind::float_sum),
              .is_narrow = series.op == OpKind::integer_sum,
              .bytes = step.bytes,
              .picks = baseline_for(series, step.bytes)};
    const std::size_t baseline_count = heat.picks.size();
    for (const Pick& pick : contenders_for(step)) {
      add_once(heat.picks, pick);
    }
    const bool has_blocks = sends_to_each(heat.collective) || receives_from_each(heat.collective);
    const auto blocks = static_cast<std::uint64_t>(has_blocks ? setting_.layout->rank_count() : 1);
    if (heat.picks.size() == baseline_count || step.bytes > largest_buffer_bytes / blocks ||
        !budget_.plan(heat, series, is_main(series), track_.seconds_left())) {
      abandoned_.insert(step);
      return;
    }
    const double before = track_.seconds_left();
    std::vector<std::vector<double>> rounds = track_.run(heat);
    budget_.learn(heat, rounds, before - track_.seconds_left());
    if (heat.is_narrow) {
      drop_losers_on_wide_data(heat, baseline_count, rounds);
    }
    Race& race = series.races[step.bytes];
    race.record(heat.picks, rounds, baseline_count);
    race.tunings += step.kind == Step::Kind::tune ? 1 : 0;
  }

  /// No rank may look at its data to choose, so a win on small integers must cost nothing on
  /// others.
  void drop_losers_on_wide_data(const Heat& narrow, std::size_t baseline_count,
                                std::vector<std::vector<double>>& rounds) {
    Heat wide = narrow;
    wide.is_narrow = false;
    wide.picks.erase(wide.picks.begin() + 1,
                     wide.picks.begin() + static_cast<std::ptrdiff_t>(baseline_count));
    Race race;
    race.record(wide.picks, track_.run(wide), 1);
    for (std::size_t index = baseline_count; index < narrow.picks.size(); ++index) {
      const Entrant* entrant = race.find(narrow.picks[index]);
      if (entrant == nullptr || entrant->speedup() < 1) {
        rounds[index].clear();
      }
    }
  }

  const Setting& setting_;
  Track& track_;
  Budget budget_;
  std::vector<Series> series_;
  std::set<Step> abandoned_;
};

}  // namespace

std::vector<Series> run_campaign(const Setting& setting, Track& track) {
  return Campaign{setting, track}.run();
}

}  // namespace tutti::calibrate
