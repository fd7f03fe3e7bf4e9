#include "calibrate/summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/display.hpp"

namespace tutti::calibrate {
namespace {

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }
std::string times(double speedup) { return fmt::format("{:.2f}x", speedup); }

/// Over the host MPI, where `Entrant::speedup` is over the whole baseline.
double speedup_over_host(const Race& race) {
  const Entrant* winner = race.winner();
  if (winner == nullptr) {
    return 1;
  }
  return winner->speedup.value() / race.find({})->speedup.value();
}

std::string label_of(const Series& series) {
  if (!series.op) {
    return std::string{name_of(series.collective)};
  }
  return fmt::format("{}, {}", name_of(series.collective),
                     series.op == OpKind::integer_sum ? "small integers" : name_of(*series.op));
}

}  // namespace

std::string describe_machine(const Table& table) {
  TextTable links{{{"link"},
                   {"transport"},
                   {"ts", true},
                   {"tw", true},
                   {"rate", true},
                   {"gap", true},
                   {"pieces", true},
                   {"fit error", true}}};
  for (const LinkEntry& link : table.links) {
    const double tw = link.model.pieces.back().tw;
    if (!link.is_built_in) {
      links.rows.push_back(
          {std::string{name_of(link.kind)}, std::string{name_of(link.wire.value_or(Wire::none))},
           format_seconds(link.model.pieces.front().ts), fmt::format("{:.3g} ns/B", tw * 1e9),
           fmt::format("{:.1f} MB/s", 1e-6 / tw), format_seconds(link.model.gap),
           fmt::to_string(link.model.pieces.size()), percent(link.fit_error)});
    }
  }
  const Table::Costs& costs = table.costs;
  return fmt::format(
      "{}\nreduce {:.2g} ns/B, repack {:.2g} ns/B, encode {:.2g} ns/B, barrier {}, postal k {} "
      "and latency {}\n\n",
      terminal_text(links), costs.reduce_per_byte * 1e9, costs.repack_per_byte * 1e9,
      costs.encode_per_byte * 1e9, format_seconds(costs.barrier), table.postal.ports,
      table.postal.latency);
}

std::string describe_races(const Table& table, const std::vector<Series>& all_series) {
  TextTable results{
      {{"collective"}, {"sizes raced"}, {"Tutti wins", true}, {"speed-up", true}, {"best", true}}};
  std::vector<std::string_view> unraced;
  std::vector<double> means;
  for (const Series& series : all_series) {
    std::vector<double> speedups;
    std::vector<double> kept;
    for (const auto& [bytes, race] : series.races) {
      speedups.push_back(speedup_over_host(race));
      if (race.winner() != nullptr) {
        kept.push_back(speedups.back());
      }
    }
    if (speedups.empty() && !series.op) {
      unraced.push_back(name_of(series.collective));
    }
    // Where an op's own algorithms lose, the row for every op tells what happens.
    const std::vector<double>& counted = series.op ? kept : speedups;
    if (counted.empty()) {
      continue;
    }
    results.rows.push_back(
        {label_of(series),
         series.collective == Collective::barrier
             ? "-"
             : format_size_range(series.races.begin()->first, series.races.rbegin()->first),
         fmt::format("{} of {}", kept.size(), speedups.size()), times(geometric_mean_of(counted)),
         times(std::ranges::max(counted))});
    if (!series.op) {
      means.push_back(geometric_mean_of(counted));
    }
  }
  if (means.empty()) {
    return "\nThe budget allowed no race, so the model decides everything; give it more time.\n";
  }
  std::string text = '\n' + terminal_text(results) + '\n';
  if (!unraced.empty()) {
    text += fmt::format("Left to the model, for lack of time: {}.\n", fmt::join(unraced, ", "));
  }
  return text + fmt::format(
                    "The model's median error is {}.\nExpect a speed-up of {} over {} on these "
                    "collectives (geometric mean).\n",
                    percent(table.origin.model_error), times(geometric_mean_of(means)),
                    printable(table.origin.host_mpi));
}

std::string job_script_line(const std::string& table_path) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./";
  if (table_path.find_first_not_of(plain) == std::string::npos) {
    return "export TUTTI_TABLE=" + table_path;
  }
  std::string line = "export TUTTI_TABLE='";
  for (const char letter : table_path) {
    line += letter == '\'' ? R"('\'')" : std::string{letter};
  }
  return line + '\'';
}

}  // namespace tutti::calibrate
