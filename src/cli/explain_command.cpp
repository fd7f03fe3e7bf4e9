// `tutti explain`: what the library would choose for a call, and why.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <memory>

#include "check/check.hpp"
#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"
#include "report/display.hpp"
#include "select/candidates.hpp"

extern char** environ;

namespace tutti::cli {
namespace {

constexpr int most_ranks = 1 << 20;
/// Pricing an algorithm on a grid follows its messages over every link.
constexpr int most_grid_hosts = 1 << 16;

struct ExplainOptions {
  std::string collective;
  std::string bytes = "0";
  int hosts = 1;
  int ranks_per_host = 1;
  std::string op = "float-sum";
  std::string table;
  std::string topology;
  std::string transport;
};

/// The TUTTI_* variables as a job would read them, under the options that stand for them.
Settings settings_of(const ExplainOptions& options) {
  std::vector<std::string> complaints;
  Settings settings = parse_settings(tutti_variables(environ), complaints);
  std::ranges::for_each(complaints, warn);
  if (!options.table.empty()) {
    settings.table_file = options.table;
  }
  if (!options.topology.empty()) {
    settings.topology = parse_topology(options.topology);
  }
  if (!options.transport.empty()) {
    settings.transport = parse_transport_setting(options.transport);
  }
  return settings;
}

/// The collective whose choice the named call gets.
Collective chosen_collective(const ExplainOptions& options) {
  const std::optional<std::size_t> call = find_call_name(options.collective);
  return call ? chosen_as(collective_at(*call)) : parse_collective(options.collective);
}

/// For a call that has no algorithms of its own. False if it is forced to the host MPI.
bool print_what_it_follows(const ExplainOptions& options, const Forced& forced) {
  const std::size_t call = find_call_name(options.collective).value_or(0);
  const Collective collective = collective_at(call);
  if (call < collective_count) {
    return true;
  }
  if (forced[call] || (has_edges(collective) && forced[index_of(collective)])) {
    fmt::print("{}\n\nwinner: host\nwhy:    forced\n", call_name(call));
    return false;
  }
  fmt::print("{} gets the choice of {}{}.\n", call_name(call), name_of(chosen_as(collective)),
             has_edges(collective) ? ", if that is an exchange" : "");
  if (call >= names_per_form) {
    fmt::print("Only Open MPI lets Tutti serve it between hosts without libfabric{}.\n",
               reduces(collective) ? ", or with a program's own op" : "");
  }
  return true;
}

Layout layout_of(const ExplainOptions& options, const Settings& settings) {
  if (options.ranks_per_host > most_ranks / options.hosts) {
    throw InputError{fmt::format("{} hosts of {} ranks are more than the limit of {} ranks",
                                 options.hosts, options.ranks_per_host, most_ranks)};
  }
  if (settings.topology.grid.kind != Grid::Kind::crossbar && options.hosts > most_grid_hosts) {
    throw InputError{fmt::format("{} hosts are more than the limit of {} on a ring, mesh or torus",
                                 options.hosts, most_grid_hosts)};
  }
  const std::vector<std::string> names(static_cast<std::size_t>(options.hosts));
  return Layout::uniform(options.hosts, options.ranks_per_host,
                         fit({settings.topology.grid}, names).grid);
}

Problem problem_of(const ExplainOptions& options, const Settings& settings, const Layout& layout) {
  Problem problem{.collective = chosen_collective(options),
                  .layout = &layout,
                  .bytes = parse_size(options.bytes),
                  .has_shared_memory = settings.transport == TransportSetting::automatic};
  if (!is_sized(problem.collective)) {
    problem.bytes = 0;
  }
  set_op(problem, parse_op_kind(options.op));
  if (settings.reproducible && problem.order != Order::any) {
    problem.order = Order::tree;
  }
  return problem;
}

/// Left to itself a job uses libfabric, unless its calibration found that it could not.
WireKind usual_wire(const Table& table, const Problem& problem, TransportSetting setting) {
  if (setting != TransportSetting::automatic) {
    return setting == TransportSetting::mpi ? WireKind::mpi : WireKind::fabric;
  }
  if (problem.layout->host_count() == 1) {
    return WireKind::none;
  }
  return table.link(Link::network, WireKind::fabric).wire.value_or(WireKind::fabric);
}

/// The races that the table records for this job, at the size nearest to the problem's.
const Measurement* nearest_measurement(const Table& table, const Problem& problem, WireKind wire) {
  const auto distance = [&](const Measurement& measurement) {
    const auto [less, more] = std::minmax(measurement.bytes, problem.bytes);
    return std::pair{(static_cast<double>(more) + 1) / (static_cast<double>(less) + 1),
                     !measurement.scope.op.has_value()};
  };
  const Measurement* nearest = nullptr;
  for (const Measurement& measurement : table.measurements) {
    if (measurement.scope.covers(problem, wire) &&
        (nearest == nullptr || distance(measurement) < distance(*nearest))) {
      nearest = &measurement;
    }
  }
  return nearest;
}

std::string measured_time(const Measurement* measurement, const Pick& pick) {
  if (measurement == nullptr) {
    return "-";
  }
  const auto time =
      std::ranges::find(measurement->times, format_pick(pick), &Measurement::Time::algorithm);
  return time == measurement->times.end() ? "-" : format_seconds(time->seconds);
}

/// Each algorithm's best variant, the chosen one and those that were raced.
std::vector<Candidate> candidates_of(const Problem& problem, const Circumstances& circumstances,
                                     const Choice& choice, const Measurement* measurement) {
  const Appraiser appraiser{problem, circumstances};
  std::vector<Candidate> candidates = appraiser.ranking();
  const auto add = [&](const Pick& pick) {
    if (pick.algorithm != nullptr &&
        std::ranges::find(candidates, pick, &Candidate::pick) == candidates.end()) {
      candidates.push_back(appraiser.best(pick));
    }
  };
  add(choice.pick);
  for (std::size_t index = 0; measurement != nullptr && index < measurement->times.size();
       ++index) {
    const std::string& name = measurement->times[index].algorithm;
    if (has_algorithm(problem.collective, name)) {
      add(parse_pick(problem.collective, name));
    }
  }
  std::ranges::stable_sort(candidates, is_better);
  return candidates;
}

void print_candidates(const Problem& problem, const Circumstances& circumstances,
                      const Choice& choice) {
  const Measurement* measurement =
      nearest_measurement(*circumstances.table, problem, circumstances.wire);
  const bool is_other_size =
      measurement != nullptr && is_sized(problem.collective) && measurement->bytes != problem.bytes;
  TextTable serving{
      {{""},
       {"algorithm"},
       {"predicted", true},
       {is_other_size ? "measured at " + format_size(measurement->bytes) : "measured", true},
       {"formula"}}};
  TextTable refusing{{{"cannot serve"}, {"why"}, {"formula"}}};
  const auto mark = [&](const Pick& pick) { return pick == choice.pick ? "*" : ""; };
  for (const Candidate& candidate : candidates_of(problem, circumstances, choice, measurement)) {
    const Algorithm& algorithm = *candidate.pick.algorithm;
    if (candidate.can_serve()) {
      serving.rows.push_back(
          {mark(candidate.pick), format_pick(candidate.pick), format_seconds(candidate.seconds()),
           measured_time(measurement, candidate.pick), std::string{algorithm.formula}});
    } else {
      refusing.rows.push_back({std::string{algorithm.name}, std::string{candidate.refusal},
                               std::string{algorithm.formula}});
    }
  }
  const std::string_view objection = objection_to_host(problem, circumstances);
  serving.rows.push_back({mark({}), std::string{host_name}, "-", measured_time(measurement, {}),
                          objection.empty() ? "the MPI library's own collective"
                                            : fmt::format("only if forced: {}", objection)});
  fmt::print("\n{}", terminal_text(serving));
  if (!refusing.rows.empty()) {
    fmt::print("\n{}", terminal_text(refusing));
  }
}

/// Measured on the first and the last host, unless their schedules would take long to build.
void print_message_sizes(const Problem& problem, const Pick& pick) {
  constexpr long most_steps = 32 << 20;
  const Layout& layout = *problem.layout;
  if (pick.algorithm == nullptr ||
      (!pick.algorithm->is_exchange &&
       long{layout.rank_count()} * layout.most_ranks_per_host() > most_steps)) {
    return;
  }
  const std::array hosts = {0, layout.host_count() - 1};
  const MessageSizes sizes = message_sizes(*pick.algorithm, problem, pick.parameters, hosts);
  const auto rounded_down = [](std::uint64_t bytes) {
    return format_size(bytes < 4 << 10 ? bytes : bytes >> 10 << 10);
  };
  if (sizes.network_bytes > 0) {
    fmt::print("wire:   half of the bytes on the network travel in messages of {} or more\n",
               rounded_down(sizes.network_bytes));
  }
  if (sizes.shared_bytes > 0) {
    fmt::print("memory: half of the bytes in shared memory travel in pieces of {} or more\n",
               rounded_down(sizes.shared_bytes));
  }
}

void print_heading(const ExplainOptions& options, const Problem& problem,
                   const Circumstances& circumstances, const std::string& table_file) {
  const Layout& layout = *problem.layout;
  fmt::print("{}{}{} on {} with {} each ({}, transport {})\n", name_of(problem.collective),
             is_sized(problem.collective) ? " of " + format_size(problem.bytes) : "",
             reduces(problem.collective) ? fmt::format(", {},", name_of(op_kind_of(problem))) : "",
             counted(static_cast<std::uint64_t>(options.hosts), "host"),
             counted(static_cast<std::uint64_t>(options.ranks_per_host), "rank"),
             describe(layout.grid()), name_of(circumstances.wire));
  const Link link = problem.has_shared_memory ? layout.widest_link() : Link::network;
  const LinkModel& model = circumstances.table->link(link, circumstances.wire).model;
  fmt::print("table: {}; its {} link has ts = {} and tw = {:.3g} ns a byte\n",
             table_file.empty() ? "built-in" : printable(table_file), name_of(link),
             format_seconds(model.lines.front().ts), model.lines.back().tw * 1e9);
}

void explain(const ExplainOptions& options) {
  const Settings settings = settings_of(options);
  const Layout layout = layout_of(options, settings);
  const Problem problem = problem_of(options, settings, layout);
  const std::string path = table_path(settings.table_file, own_prefix());
  const Table table = path.empty() ? built_in_table() : read_table(path);
  std::vector<std::string> complaints;
  check_origin(table, path, complaints);
  std::ranges::for_each(complaints, warn);
  const Circumstances circumstances{
      .table = &table,
      .forced = &settings.forced,
      .wire = usual_wire(table, problem, settings.transport),
      .is_wire_forced = settings.transport != TransportSetting::automatic,
      .can_read_peers = true};
  if (!print_what_it_follows(options, settings.forced)) {
    return;
  }
  print_heading(options, problem, circumstances, path);
  if (layout.rank_count() == 1) {
    fmt::print("\nOne rank exchanges nothing, so there is no algorithm to choose.\n");
    return;
  }
  const Progress progress{"pricing the algorithms"};
  const Choice choice = choose(problem, circumstances);
  fmt::print("\nwinner: {}\nwhy:    {}\n", format_pick(choice.pick), choice.reason);
  if (is_sized(problem.collective)) {
    fmt::print("sizes:  {}, decided together at the largest\n",
               format_size_range(choice.least_bytes, choice.most_bytes));
  }
  print_message_sizes(problem, choice.pick);
  print_candidates(problem, circumstances, choice);
}

}  // namespace

void add_explain_command(CLI::App& app) {
  const auto options = std::make_shared<ExplainOptions>();
  CLI::App* command =
      app.add_subcommand("explain", "Show which algorithm a call gets, its rivals, and why");
  command->add_option("collective", options->collective, "Such as allreduce, ibcast or alltoallw")
      ->required();
  const CLI::Option* bytes = command->add_option("--bytes", options->bytes,
                                                 "The vector's size or one block's, such as 64k");
  command
      ->add_option("--hosts", options->hosts,
                   fmt::format("Hosts in the job: up to {} on a grid, and {} ranks in all",
                               most_grid_hosts, most_ranks))
      ->check(CLI::Range(1, most_ranks))
      ->capture_default_str();
  command->add_option("--ranks-per-host", options->ranks_per_host, "Ranks on each host")
      ->check(CLI::Range(1, most_ranks))
      ->capture_default_str();
  command->add_option("--op", options->op, "float-sum, integer-sum, min-max, user or other")
      ->capture_default_str();
  command->add_option("--table", options->table, "The tuning table, as in TUTTI_TABLE");
  command->add_option("--topology", options->topology, "The network, as in TUTTI_TOPOLOGY");
  command->add_option("--transport", options->transport, "As in TUTTI_TRANSPORT");
  command->callback([options, bytes] {
    if (is_sized(chosen_collective(*options)) && bytes->empty()) {
      throw InputError{"the choice depends on the size; add one, such as --bytes 64k"};
    }
    explain(*options);
  });
}

}  // namespace tutti::cli
