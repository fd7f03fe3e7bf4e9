#include <fmt/format.h>

#include <cmath>

#include "common/numbers.hpp"
#include "common/text.hpp"
#include "report/pages/algorithm_map.hpp"
#include "report/pages/document.hpp"
#include "report/pages/size_plots.hpp"
#include "report/run_summary.hpp"
#include "select/selector.hpp"
#include "select/table.hpp"

namespace tutti {
namespace {

constexpr std::uint64_t largest_drawn_bytes = 64 << 20;

std::string label_of(const LinkEntry& link) {
  return fmt::format("{}{}", name_of(link.kind),
                     link.wire ? fmt::format(" ({})", name_of(*link.wire)) : "");
}

std::string label_of(const Scope& scope) {
  return fmt::format(
      "{}{}", name_of(scope.collective),
      scope.op && reduces(scope.collective) ? fmt::format(", {}", name_of(*scope.op)) : "");
}

std::string text_of(const Range& range, std::string (*format)(std::uint64_t)) {
  if (range.most == Range::unbounded) {
    return range.least == 0 ? "any" : format(range.least) + " or more";
  }
  return format(range.least) + (range.least == range.most ? "" : " - " + format(range.most));
}

std::string fit_of(const LinkEntry& link) {
  Plot plot = time_plot("One message: " + label_of(link));
  Series line{"ts + m tw", {}, Stroke::line};
  Series measured{"measured", {}, Stroke::points};
  double most_bytes = link.points.empty() ? largest_drawn_bytes : 2;
  for (const Point& point : link.points) {
    measured.points.push_back({static_cast<double>(point.bytes), point.seconds});
    most_bytes = std::max(most_bytes, static_cast<double>(point.bytes));
  }
  constexpr int steps = 160;
  for (int step = 0; step <= steps; ++step) {
    const double bytes = std::pow(most_bytes, static_cast<double>(step) / steps);
    const LinkModel::Line& piece = link.model.line_for(bytes);
    line.points.push_back({bytes, piece.ts + bytes * piece.tw});
  }
  plot.series = {line};
  if (!link.points.empty()) {
    plot.series.push_back(measured);
  }
  return svg_of(plot);
}

Section links_of(const Table& table) {
  Section section{"Links", {"A message of m bytes takes ts + m tw."}};
  section.table.columns = {{"link"},       {"from", true}, {"ts", true}, {"tw, a byte", true},
                           {"MB/s", true}, {"gap", true},  {"origin"}};
  const bool was_measured =
      !std::ranges::all_of(table.links, &std::vector<Point>::empty, &LinkEntry::points);
  for (const LinkEntry& link : table.links) {
    if (!link.points.empty() || !was_measured) {
      section.figures.push_back(fit_of(link));
    }
    const std::string origin =
        link.points.empty() ? (link.is_built_in ? "built in" : "stated")
                            : fmt::format("measured; median error {:.1f}%", 100 * link.fit_error);
    for (const LinkModel::Line& piece : link.model.lines) {
      section.table.rows.push_back({label_of(link), format_size(piece.from_bytes),
                                    format_seconds(piece.ts), format_seconds(piece.tw),
                                    piece.tw > 0 ? fmt::format("{:.0f}", 1e-6 / piece.tw) : "",
                                    format_seconds(link.model.gap), origin});
    }
  }
  return section;
}

/// Asks the library's own selector, so the map shows the rules and the model together.
std::string choices_for(const Table& table, int hosts, int ranks_per_host, Palette& palette) {
  const Layout layout = Layout::uniform(hosts, ranks_per_host);
  const WireKind network =
      table.link(Link::network, WireKind::fabric).wire.value_or(WireKind::fabric);
  const Circumstances circumstances{.table = &table, .wire = hosts > 1 ? network : WireKind::none};
  AlgorithmMap map(describe_job(hosts * ranks_per_host, hosts, ""));
  for (const Collective collective : all_collectives) {
    Problem problem{.collective = collective, .layout = &layout};
    if (reduces(collective)) {
      problem.operation = {Op::sum, Element::float64};
      problem.order = Order::same_bits;
    }
    const bool has_size = collective != Collective::barrier && !lacks_common_size(collective);
    for (std::uint64_t bytes = 1; bytes <= largest_drawn_bytes;) {
      problem.bytes = has_size ? bytes : 0;
      const Choice choice = choose(problem, circumstances);
      const std::uint64_t most = has_size
                                     ? std::clamp(choice.most_bytes, bytes, largest_drawn_bytes)
                                     : largest_drawn_bytes;
      const Algorithm* algorithm = choice.pick.algorithm;
      map.add(std::string{name_of(collective)}, bytes, most,
              std::string{algorithm == nullptr ? host_name : algorithm->name});
      bytes = most + 1;
    }
  }
  return map.svg(palette);
}

Section winners_of(const Table& table) {
  constexpr int most_drawn_ranks = 1 << 16;
  constexpr int example_ranks = 8;
  Section section{
      "Which algorithm wins where",
      {"What Tutti chooses with this table, on a switch; reductions are sums of floats."}};
  const Table::Origin& origin = table.origin;
  Palette palette;
  if (origin.hosts > 0 && origin.ranks >= std::max(2, origin.hosts) &&
      origin.ranks <= most_drawn_ranks) {
    section.figures = {
        choices_for(table, origin.hosts, divide_rounding_up(origin.ranks, origin.hosts), palette)};
  } else {
    section.figures = {choices_for(table, 1, example_ranks, palette),
                       choices_for(table, example_ranks, 1, palette)};
  }
  return section;
}

Section rules_of(const Table& table) {
  Section section{"Rules",
                  {"The first that matches a call and can serve it decides; else the model does."}};
  section.table.columns = {{"line", true}, {"collective"}, {"hosts"},    {"ranks a host"},
                           {"transport"},  {"sizes"},      {"algorithm"}};
  const auto number = [](std::uint64_t value) { return std::to_string(value); };
  for (const Rule& rule : table.rules) {
    const Scope& scope = rule.scope;
    section.table.rows.push_back({std::to_string(rule.line), label_of(scope),
                                  text_of(scope.hosts, number),
                                  text_of(scope.ranks_per_host, number),
                                  std::string{scope.wire ? name_of(*scope.wire) : "any"},
                                  text_of(rule.bytes, format_size), format_pick(rule.pick)});
  }
  return section;
}

/// The host MPI beside the fastest of Tutti's algorithms, at each size that was raced.
Section races_of(const Table& table, const Scope& scope) {
  Section section{"Races: " + label_of(scope)};
  Plot times = time_plot("Latency");
  Plot speedups = speedup_plot("Speed-up of the fastest over the host MPI");
  std::vector<Measurement> races;
  std::ranges::copy_if(table.measurements, std::back_inserter(races),
                       [&](const Measurement& race) { return race.scope == scope; });
  std::ranges::stable_sort(races, {}, &Measurement::bytes);
  for (const Measurement& race : races) {
    const auto size = static_cast<double>(race.bytes);
    std::vector<std::string> plotted;
    for (const Measurement::Time& time : race.times) {
      const std::string name = time.algorithm.substr(0, time.algorithm.find(':'));
      if (std::ranges::find(plotted, name) == plotted.end()) {
        series_named(times, plotted.emplace_back(name)).points.push_back({size, time.seconds});
      }
    }
    const auto is_host = [](const Measurement::Time& time) { return time.algorithm == host_name; };
    const auto host = std::ranges::find_if(race.times, is_host);
    const auto ours = std::ranges::find_if_not(race.times, is_host);
    if (host != race.times.end() && ours != race.times.end()) {
      series_named(speedups, "Tutti").points.push_back({size, host->seconds / ours->seconds});
    }
  }
  if (races.size() > 1) {
    section.figures = {svg_of(times), svg_of(speedups)};
  }
  return section;
}

}  // namespace

Document document_of(const Table& table) {
  const Table::Origin& origin = table.origin;
  Document document{
      .kind = "Tuning table",
      .conditions = origin.ranks == 0
                        ? (origin.host_mpi.empty() ? "It does not say where it was measured."
                                                   : "Its rules are for " + origin.host_mpi)
                        : fmt::format("Measured with {}{}{}",
                                      describe_job(origin.ranks, origin.hosts, origin.host_mpi),
                                      origin.processor.empty() ? "" : "; ", origin.processor),
      .headlines = {{std::to_string(table.rules.size()), "rules"},
                    {std::to_string(table.measurements.size()), "races recorded"}},
      .sections = {winners_of(table), links_of(table)}};
  if (!table.provider.empty()) {
    document.headlines.push_back({table.provider, "is its libfabric provider"});
  }
  if (origin.model_error > 0) {
    document.headlines.push_back(
        {fmt::format("{:.0f}%", 100 * origin.model_error), "median error of the model"});
  }
  std::vector<Scope> scopes;
  for (const Measurement& measurement : table.measurements) {
    if (std::ranges::find(scopes, measurement.scope) == scopes.end()) {
      const Section races = races_of(table, scopes.emplace_back(measurement.scope));
      if (!races.figures.empty()) {
        document.sections.push_back(races);
      }
    }
  }
  if (!table.rules.empty()) {
    document.sections.push_back(rules_of(table));
  }
  return document;
}

}  // namespace tutti
