#include "calibrate/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "report/display.hpp"

namespace tutti::calibrate {
namespace {

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }
std::string times(double speedup) { return fmt::format("{:.2f}x", speedup); }

/// What the table does with the calls of one series, at the sizes that were raced.
struct Outlook {
  std::vector<double> kept;  ///< The speed-ups over the host MPI of those that Tutti gets.
  std::vector<double> all;   ///< And 1 for each of the others.
  bool has_winner = false;
};

Outlook outlook_of(const Table& table, const Series& series) {
  Outlook outlook;
  for (const auto& [bytes, race] : series.races) {
    const auto rule = std::ranges::find_if(table.rules, [&, size = bytes](const Rule& any) {
      return any.scope.collective == series.collective && any.scope.op == series.op &&
             any.bytes.holds(size);
    });
    const bool is_kept = rule != table.rules.end() && rule->pick.algorithm != nullptr;
    const Contender* entrant = is_kept ? race.find_like(rule->pick) : nullptr;
    // `Contender::speedup` is over the whole baseline, of which the host MPI may be the slower
    // part.
    outlook.all.push_back(
        entrant == nullptr ? 1 : entrant->speedup.value() / race.find({})->speedup.value());
    if (is_kept) {
      outlook.kept.push_back(outlook.all.back());
    }
    outlook.has_winner = outlook.has_winner || race.winner() != nullptr;
  }
  return outlook;
}

std::string noise_warning(const std::vector<Series>& all_series) {
  std::size_t races = 0;
  std::size_t noisy = 0;
  for (const Series& series : all_series) {
    for (const auto& [bytes, race] : series.races) {
      ++races;
      noisy += race.is_too_noisy() ? 1U : 0U;
    }
  }
  if (10 * noisy < races) {
    return {};
  }
  return fmt::format(
      "Warning: the machine was too noisy to tell who wins {} of {} races, so the host MPI may "
      "keep\n"
      "calls that Tutti would speed up. Calibrate on idle hosts, with bound ranks or a larger "
      "--budget.\n",
      noisy, races);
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
    const double tw = link.model.lines.back().tw;
    if (!link.is_built_in) {
      links.rows.push_back({std::string{name_of(link.kind)},
                            std::string{name_of(link.wire.value_or(WireKind::none))},
                            format_seconds(link.model.lines.front().ts),
                            fmt::format("{:.3g} ns/B", tw * 1e9),
                            fmt::format("{:.1f} MB/s", 1e-6 / tw), format_seconds(link.model.gap),
                            fmt::to_string(link.model.lines.size()), percent(link.fit_error)});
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
  TextTable results{{{"collective"},
                     {"sizes raced"},
                     {"given to Tutti", true},
                     {"speed-up", true},
                     {"best", true}}};
  std::vector<std::string_view> unraced;
  std::vector<std::string_view> without_all_rounder;
  std::vector<double> means;
  for (const Series& series : all_series) {
    const auto [kept, speedups, has_winner] = outlook_of(table, series);
    if (speedups.empty() && !series.op) {
      unraced.push_back(name_of(series.collective));
    }
    if (lacks_common_size(series.collective) && has_winner && kept.empty()) {
      without_all_rounder.push_back(name_of(series.collective));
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
  if (!without_all_rounder.empty()) {
    text += fmt::format(
        "Left to the host MPI, as one algorithm must serve all sizes and each lost at some: {}.\n",
        fmt::join(without_all_rounder, ", "));
  }
  return text + noise_warning(all_series) +
         fmt::format(
             "The model's median error is {}.\nExpect a speed-up of {} over {} on these "
             "collectives (geometric mean).\n",
             percent(table.origin.model_error), times(geometric_mean_of(means)),
             printable(table.origin.host_mpi));
}

std::string describe_provider(const Table& table, const std::string& named) {
  if (!table.provider.empty()) {
    return fmt::format(
        "The provider {} gave right results and beat the MPI's own messages; jobs with this table "
        "use it.\n",
        printable(table.provider));
  }
  if (!named.empty()) {
    return fmt::format(
        "The provider {} did not prove both right and faster than the MPI's own messages, so "
        "the\ntable does not name it. For jobs without TUTTI_PROVIDER, calibrate without it.\n",
        printable(named));
  }
  return table.origin.hosts < 2
             ? ""
             : "To try a fast network's own provider, calibrate with TUTTI_PROVIDER=NAME.\n";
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
