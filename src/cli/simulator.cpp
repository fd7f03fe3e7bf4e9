// `tutti simulate`: every candidate's time on a simulated network, beside the model's.
#include "cli/simulator.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>

#include "cli/progress.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"
#include "report/display.hpp"

namespace tutti::cli {
namespace {

using namespace simulate;

Layout simulated_layout(const SimulateOptions& options) {
  const Topology topology = parse_topology(options.topology);
  if (!topology.coordinates_file.empty()) {
    throw InputError{"simulated hosts lie in rank order; leave out the coordinates file"};
  }
  const int nodes = topology.grid.extents.empty() ? usual_hosts : node_count(topology.grid);
  const int hosts = options.hosts != 0 ? options.hosts : nodes;
  if (hosts < 2 || hosts > most_hosts) {
    throw InputError{fmt::format("{} has {}; the simulator takes 2 to {}", describe(topology.grid),
                                 counted(static_cast<std::uint64_t>(hosts), "host"), most_hosts)};
  }
  if (hosts > most_hosts_for_all_algorithms && options.algorithms.empty()) {
    throw InputError{fmt::format(
        "the limit is {} hosts, or {} with --algorithm; `tutti explain` predicts them all",
        most_hosts_for_all_algorithms, most_hosts)};
  }
  const std::vector<std::string> names(static_cast<std::size_t>(hosts));
  return Layout::uniform(hosts, 1, fit(topology, names).grid);
}

Problem simulated_problem(const SimulateOptions& options, const Layout& layout) {
  Problem problem{.collective = parse_collective(options.collective),
                  .layout = &layout,
                  .bytes = parse_size(options.bytes)};
  if (problem.collective == Collective::barrier) {
    problem.bytes = 0;
  } else if (problem.bytes == 0) {
    throw InputError{"there is nothing to send; give a size, such as --bytes 64k"};
  }
  set_op(problem, parse_op_kind(options.op));
  return problem;
}

std::string table_file_of(const SimulateOptions& options) {
  const char* variable = std::getenv("TUTTI_TABLE");
  return table_path(options.table.empty() && variable != nullptr ? variable : options.table,
                    own_prefix());
}

std::vector<Pick> picks_of(const SimulateOptions& options, const Problem& problem,
                           const Simulation& simulation) {
  std::vector<Pick> picks;
  for (const std::string& text : options.algorithms) {
    std::ranges::copy(simulation.candidates(parse_pick(problem.collective, text)),
                      std::back_inserter(picks));
  }
  if (picks.empty()) {
    picks = simulation.candidates();
    if (problem.layout->grid().kind == Grid::Kind::crossbar) {
      picks.emplace_back();
    }
  }
  return picks;
}

void print_setting(const Problem& problem, const Simulation& simulation, const std::string& file) {
  const Timing timing = simulation.timing();
  fmt::print("{}{}{} on {} hosts ({}), simulated\n", name_of(problem.collective),
             problem.bytes > 0 ? " of " + format_size(problem.bytes) : "",
             reduces(problem.collective) ? fmt::format(", {},", name_of(op_kind_of(problem))) : "",
             problem.rank_count(), describe(problem.layout->grid()));
  fmt::print("table: {}; ts = {}, tw = {:.3g} ns a byte, gap = {}\n",
             file.empty() ? "built-in" : printable(file), format_seconds(timing.start_up(0)),
             timing.tw() * 1e9, format_seconds(timing.gap()));
  std::fflush(stdout);
}

void print_outcomes(std::vector<Outcome> outcomes, const Problem& problem,
                    const Simulation& simulation) {
  std::ranges::stable_sort(outcomes, {}, [](const Outcome& outcome) {
    return std::tuple{outcome.pick.algorithm == nullptr, outcome.simulated.value_or(INFINITY),
                      outcome.predicted};
  });
  const Choice choice = simulation.choice();
  const double bound = simulation.bound();
  TextTable table{{{""},
                   {"algorithm"},
                   {"simulated", true},
                   {"predicted", true},
                   {"over bound", true},
                   {"rate", true}}};
  const auto add_row = [&](bool is_chosen, const std::string& name, std::optional<double> seconds,
                           const std::string& predicted) {
    const double on_link = static_cast<double>(problem.bytes) * simulation.timing().tw();
    table.rows.push_back(
        {is_chosen ? "*" : "", name, seconds ? format_seconds(*seconds) : "-", predicted,
         seconds && bound > 0 ? fmt::format("{:.2f}x", *seconds / bound) : "-",
         seconds && on_link > 0 ? fmt::format("{:#.3g}", on_link / *seconds) : "-"});
  };
  add_row(false, "lower bound", bound, "-");
  for (const auto& [pick, predicted, simulated] : outcomes) {
    add_row(pick == choice.pick,
            pick.algorithm != nullptr ? format_pick(pick) : "if the switch could compute",
            simulated, format_seconds(predicted));
  }
  fmt::print("\n{}\n* Tutti's choice is {}: {}\n", terminal_text(table), format_pick(choice.pick),
             choice.reason);
}

}  // namespace

void tutti_simulate(const SimulateOptions& options) {
  const Layout layout = simulated_layout(options);
  const Problem problem = simulated_problem(options, layout);
  const std::string file = table_file_of(options);
  const Table table = file.empty() ? built_in_table() : read_table(file);
  const Simulation simulation{problem, table, options.most_messages};
  Progress progress{"pricing the algorithms"};
  const std::vector<Pick> picks = picks_of(options, problem, simulation);
  print_setting(problem, simulation, file);
  const std::vector<Outcome> outcomes = simulation.run(picks, [&](std::size_t index) {
    progress.reach(
        fmt::format("simulating {} of {}: {}", index + 1, picks.size(), format_pick(picks[index])));
  });
  print_outcomes(outcomes, problem, simulation);
  if (std::ranges::any_of(outcomes, [](const Outcome& outcome) { return !outcome.simulated; })) {
    fmt::print("- Those with no simulated time send more than {} messages; raise --max-messages\n",
               options.most_messages);
  }
}

}  // namespace tutti::cli
