#include "calibrate/campaign.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "calibrate/budget.hpp"
#include "calibrate/shortlist.hpp"
#include "common/numbers.hpp"

namespace tutti::calibrate {
namespace {

constexpr std::uint64_t word_bytes = 8;
constexpr std::array<std::uint64_t, 8> ladder = {8,        64,        512,     4 << 10,
                                                 32 << 10, 256 << 10, 2 << 20, 8 << 20};
constexpr std::uint64_t shortest_encoded_bytes = 4 << 10;
constexpr std::uint64_t largest_buffer_bytes = 32 << 20;
constexpr int most_heats_per_race = 12;
/// Even a clear result is repeated, in case the machine was in a passing mood.
constexpr int heats_to_be_sure = 4;
constexpr std::size_t most_rivals = 3;
constexpr int most_tunings = 2;
constexpr std::size_t newcomers_in_opening = 4;
constexpr std::size_t newcomers_in_tuning = 2;
/// On integers of full width, an algorithm that packs small ones must keep this much of the host
/// MPI's speed, and of the best general algorithm's.
constexpr double share_of_host = 0.97;
constexpr double share_of_best = 0.9;

bool is_main(const Series& series) { return series.collective <= Collective::alltoall; }

void add_once(std::vector<Pick>& picks, const Pick& pick) {
  if (std::ranges::find(picks, pick) == picks.end()) {
    picks.push_back(pick);
  }
}

double worth_of_repeating(const Standings& race) {
  if (race.heats() >= most_heats_per_race || race.favourite() == nullptr) {
    return 0;
  }
  // What ousts the favourite has to do so more than once.
  const int heats = race.leaders().front()->lead.heats();
  return std::max({race.is_close() ? 5.0 / race.heats() : 0,
                   race.rivals().empty() ? 0 : 3.0 / race.heats(),
                   heats < heats_to_be_sure ? 2.0 / heats : 0});
}

/// What could be raced next.
struct Step {
  enum class Kind : std::uint8_t { open, tune, repeat };

  Series* series = nullptr;
  std::uint64_t bytes = 0;
  Kind kind = Kind::open;

  // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
  friend auto operator<=>(const Step&, const Step&) = default;
};

class Campaign {
 public:
  Campaign(const Setting& setting, Track& track)
      : setting_(setting), track_(track), budget_(setting, track.seconds_left()) {
    for (const Collective collective : all_collectives) {
      for (const OpKind op : {OpKind::min_max, OpKind::integer_sum}) {
        if (reduces(collective) && !favourites(setting, {collective, op}, ladder.back()).empty()) {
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
      for (auto race = series.races.begin(); race != series.races.end(); ++race) {
        const std::uint64_t bytes = race->first;
        const Standings& results = race->second;
        const double weight =
            (is_main(series) && !series.op ? 3 : 1) / std::sqrt(budget_.slowness(results));
        const auto consider = [&](std::uint64_t size, Step::Kind kind, double worth) {
          const Step step{&series, size, kind};
          if (weight * worth > best_worth && !abandoned_.contains(step)) {
            best = step;
            best_worth = weight * worth;
          }
        };
        if (results.tunings < most_tunings) {
          consider(bytes, Step::Kind::tune, 3.0 / (1 + results.tunings));
        }
        consider(bytes, Step::Kind::repeat, worth_of_repeating(results));
        if (series.op && race == series.races.begin() && results.winner() != nullptr) {
          consider(bytes / 2, Step::Kind::open, 8 * results.winner()->speedup.value());
        }
        if (const auto next = std::next(race); next != series.races.end()) {
          const auto [between, worth] = gap_between(series, *race, *next);
          consider(between, Step::Kind::open, worth);
        } else if (series.collective != Collective::barrier && bytes < ladder.back()) {
          consider(bytes * 2, Step::Kind::open, 2);
        }
      }
    }
    return best;
  }

  /// The size to race between two that were, and what that is worth.
  [[nodiscard]] std::pair<std::uint64_t, double> gap_between(const Series& series,
                                                             const auto& lower,
                                                             const auto& upper) const {
    const Contender* below = lower.second.winner();
    const Contender* above = upper.second.winner();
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
                            std::min(below->speedup.least(), above->speedup.least()) > 1.3;
    const double step = octaves > 1.5 ? std::exp2(std::round(octaves / 2)) : 1.5;
    const auto between = round_up(static_cast<std::uint64_t>(least * step), word_bytes);
    const bool is_needed = between < upper.first && octaves > (is_settled ? 1.5 : 0.75);
    return {between, !is_needed ? 0 : is_settled ? octaves / 2 : 1.5 * octaves};
  }

  /// Those that lead at the nearest sizes on both sides must show how they do here.
  void add_neighbours(std::vector<Pick>& picks, const Series& series, std::uint64_t bytes) const {
    const auto here = series.races.find(bytes);
    const auto add_leader = [&](const Standings& race) {
      if (race.favourite() == nullptr) {
        return;
      }
      const Pick& pick = race.leaders().front()->pick;
      if ((here == series.races.end() || here->second.find(pick) == nullptr) &&
          setting_.appraiser(series, bytes).best(pick).can_serve()) {
        add_once(picks, pick);
      }
    };
    if (const auto below = series.races.lower_bound(bytes); below != series.races.begin()) {
      add_leader(std::prev(below)->second);
    }
    if (const auto above = series.races.upper_bound(bytes); above != series.races.end()) {
      add_leader(above->second);
    }
  }

  /// The model's next few favourites among those that have not run in `race`.
  [[nodiscard]] std::vector<Pick> newcomers(const Step& step, const Standings& race,
                                            std::size_t most) const {
    std::vector<Pick> picks = favourites(setting_, *step.series, step.bytes);
    std::erase_if(picks, [&](const Pick& pick) { return race.find(pick) != nullptr; });
    picks.resize(std::min(picks.size(), most));
    return picks;
  }

  /// The favourite first, and those that matter least last.
  [[nodiscard]] std::vector<Pick> contenders_for(const Step& step) const {
    const Series& series = *step.series;
    if (lacks_common_size(series.collective)) {
      return step.kind == Step::Kind::tune ? std::vector<Pick>{} : all_rounders(setting_, series);
    }
    if (step.kind == Step::Kind::open) {
      std::vector<Pick> picks = newcomers(step, {}, newcomers_in_opening);
      if (!picks.empty()) {
        add_neighbours(picks, series, step.bytes);
      }
      return picks;
    }
    const Standings& race = series.races.at(step.bytes);
    if (race.favourite() == nullptr) {
      return {};
    }
    const Pick leader = race.leaders().front()->pick;
    std::vector<Pick> picks = {race.favourite()->pick};
    add_once(picks, leader);
    add_neighbours(picks, series, step.bytes);
    if (step.kind == Step::Kind::repeat) {
      const auto rivals = race.rivals();
      for (const Contender* rival :
           std::span{rivals}.first(std::min<std::size_t>(rivals.size(), most_rivals))) {
        add_once(picks, rival->pick);
      }
      return picks;
    }
    const std::size_t known = picks.size();
    for (const Pick& pick : retunings(setting_, series, step.bytes, leader)) {
      if (race.find(pick) == nullptr) {
        add_once(picks, pick);
      }
    }
    for (const Pick& pick : newcomers(step, race, newcomers_in_tuning)) {
      add_once(picks, pick);
    }
    return picks.size() == known ? std::vector<Pick>{} : picks;
  }

  /// The host MPI, and for a series with an op also what would serve without its algorithms.
  [[nodiscard]] std::vector<Pick> baseline_for(const Series& series, std::uint64_t bytes) const {
    std::vector<Pick> picks(1);
    if (series.op) {
      const Series& general = *std::ranges::find_if(series_, [&](const Series& other) {
        return other.collective == series.collective && !other.op;
      });
      const auto race = general.races.find(bytes);
      if (race != general.races.end() && race->second.favourite() != nullptr) {
        picks.push_back(race->second.leaders().front()->pick);
      } else if (const std::vector<Pick> best = favourites(setting_, general, bytes);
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
    while (heat.picks.size() > baseline_count &&
           !budget_.plan(heat, series, is_main(series), track_.seconds_left())) {
      // One pick has to serve all sizes of these, so it must have run at them all.
      heat.picks.resize(lacks_common_size(heat.collective) ? 0 : heat.picks.size() - 1);
    }
    if (heat.picks.size() <= baseline_count || step.bytes > largest_buffer_bytes / blocks) {
      abandoned_.insert(step);
      return;
    }
    const double before = track_.seconds_left();
    const std::vector<std::vector<double>> rounds = track_.run(heat);
    budget_.learn(heat, rounds, before - track_.seconds_left());
    Standings& race = series.races[step.bytes];
    race.record(heat.picks, rounds, baseline_count);
    race.tunings += step.kind == Step::Kind::tune ? 1 : 0;
    if (heat.is_narrow) {
      bar_losers_on_wide_data(heat, baseline_count, race);
    }
  }

  /// No rank may look at its data to choose, so a win on small integers must cost little on others.
  void bar_losers_on_wide_data(Heat heat, std::size_t baseline_count, Standings& narrow) {
    heat.is_narrow = false;
    Standings& wide = wide_races_[{heat.collective, heat.bytes}];
    wide.record(heat.picks, track_.run(heat), baseline_count);
    const double least = std::max(share_of_best, share_of_host * wide.find({})->speedup.value());
    for (const Pick& pick :
         std::span{heat.picks}.subspan(std::min<std::size_t>(heat.picks.size(), baseline_count))) {
      const Contender* entrant = wide.find(pick);
      narrow.set_barred(
          pick, entrant == nullptr || entrant->is_barred || entrant->speedup.value() < least);
    }
  }

  const Setting& setting_;
  Track& track_;
  Budget budget_;
  std::vector<Series> series_;
  std::set<Step> abandoned_;
  std::map<std::pair<Collective, std::uint64_t>, Standings> wide_races_;
};

}  // namespace

std::vector<Series> run_campaign(const Setting& setting, Track& track) {
  return Campaign{setting, track}.run();
}

}  // namespace tutti::calibrate
