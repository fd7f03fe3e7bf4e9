#include "select/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "common/text.hpp"

namespace tutti {
namespace {

constexpr std::string_view variable_prefix = "TUTTI_";
constexpr std::array<std::string_view, 3> transport_names = {"auto", "fabric", "mpi"};

/// Off and on in turn.
constexpr std::array<std::string_view, 10> switch_names = {"0",   "1",   "false", "true", "no",
                                                           "yes", "off", "on",    "n",    "y"};

bool parse_switch(std::string_view text) {
  return parse_name(text, switch_names, "value") % 2 == 1;
}

std::string parse_report(std::string_view text) {
  if (std::ranges::none_of(switch_names, [&](auto name) { return same_name(text, name); })) {
    return std::string{text};
  }
  return parse_switch(text) ? "-" : "";
}

Races parse_races(std::string_view text) {
  return same_name(text, "often") ? Races::often : parse_switch(text) ? Races::on : Races::off;
}

double parse_timeout(std::string_view text) {
  if (const std::optional<double> seconds = same_name(text, "off") ? 0 : parse_seconds(text)) {
    return *seconds;
  }
  throw InputError{fmt::format(
      "{:?} is not a time; use seconds such as 600, a unit as in 10min, or 0 for none", text)};
}

/// Without the quotes that an env file or a second shell may leave around a value.
std::string_view unquoted(std::string_view text) {
  text = trimmed(text);
  const bool is_quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return is_quoted ? trimmed(text.substr(1, text.size() - 2)) : text;
}

struct Variable {
  SettingInfo info;
  void (*read)(Settings&, std::string_view);
};

template <std::string Settings::*member>
void read_text(Settings& settings, std::string_view text) {
  settings.*member = text;
}

void read_provider(Settings& settings, std::string_view text) {
  settings.provider = same_name(text, "auto") ? "" : text;
}

template <auto member, auto parse>
void read_with(Settings& settings, std::string_view text) {
  settings.*member = parse(text);
}

constexpr auto known_variables = std::to_array<Variable>({
    {{"TUTTI_ALGORITHM", "LIST", "Force algorithms, as in allreduce=ring,bcast=host"},
     read_with<&Settings::forced, parse_forced>},
    {{"TUTTI_DISABLE", "", "Hand every call to your MPI"},
     read_with<&Settings::disable, parse_switch>},
    {{"TUTTI_HOST_BUFFERS", "", "Promise that no collective gets GPU memory"},
     read_with<&Settings::host_buffers, parse_switch>},
    {{"TUTTI_INTERFACE", "NAME", "The network interface or domain, such as eth1"},
     read_text<&Settings::interface>},
    {{"TUTTI_LEARN", "FILE", "Merge what the job's races found into this tuning table"},
     read_text<&Settings::learn_file>},
    {{"TUTTI_PROVIDER", "NAME", "The libfabric provider, or auto"}, read_provider},
    {{"TUTTI_RACE", "", "Race algorithms and your MPI in the job; on unless =0"},
     read_with<&Settings::races, parse_races>},
    {{"TUTTI_REPORT", "FILE", "Write a report, or add one to a FOLDER/; - prints a summary"},
     read_with<&Settings::report_file, parse_report>},
    {{"TUTTI_REPRODUCIBLE", "", "Make sums depend on the number of ranks alone"},
     read_with<&Settings::reproducible, parse_switch>},
    {{"TUTTI_TABLE", "FILE", "The tuning table"}, read_text<&Settings::table_file>},
    {{"TUTTI_TIMEOUT", "SECONDS", "End a job that stands still for that long"},
     read_with<&Settings::timeout_seconds, parse_timeout>},
    {{"TUTTI_TOPOLOGY", "NETWORK", "switch, ring, mesh:4x4 or torus:4x4x4"},
     read_with<&Settings::topology, parse_topology>},
    {{"TUTTI_TRANSPORT", "NAME", "auto, fabric or mpi"},
     read_with<&Settings::transport, parse_transport_setting>},
    {{"TUTTI_VERIFY", "", "Check every call against your MPI; slow"},
     read_with<&Settings::verify, parse_switch>},
});

/// How many letters must be added, dropped, changed or swapped with their neighbour.
std::size_t slips_between(std::string_view typed, std::string_view name) {
  const auto alike = [&](std::size_t row, std::size_t column) {
    return same_name(typed.substr(row - 1, 1), name.substr(column - 1, 1));
  };
  std::vector slips(typed.size() + 1, std::vector<std::size_t>(name.size() + 1));
  for (std::size_t row = 0; row <= typed.size(); ++row) {
    for (std::size_t column = 0; column <= name.size(); ++column) {
      std::size_t& least = slips[row][column] = std::max(row, column);
      if (row > 0 && column > 0) {
        least = std::min({slips[row - 1][column] + 1, slips[row][column - 1] + 1,
                          slips[row - 1][column - 1] + (alike(row, column) ? 0 : 1)});
      }
      if (row > 1 && column > 1 && alike(row - 1, column) && alike(row, column - 1)) {
        least = std::min(least, slips[row - 2][column - 2] + 1);
      }
    }
  }
  return slips.back().back();
}

/// A misspelling, or the name cut short or drawn out. Others, such as the TUTTI_ROOT that module
/// systems set, are not meant for us.
bool is_near_miss(std::string_view typed, std::string_view name) {
  typed.remove_prefix(std::min(typed.size(), variable_prefix.size()));
  name.remove_prefix(variable_prefix.size());
  const std::size_t shared = std::min(typed.size(), name.size());
  return (shared >= 4 && same_name(typed.substr(0, shared), name.substr(0, shared))) ||
         slips_between(typed, name) <= (name.size() > 5 ? 2U : 1U);
}

std::string_view algorithm_name_in(std::string_view pick) { return pick.substr(0, pick.find(':')); }

std::string format_forced(const Forced& forced) {
  std::vector<std::string> choices;
  for (std::size_t index = 0; index < forced.size(); ++index) {
    if (const std::optional<Pick>& pick = forced[index]) {
      choices.push_back(fmt::format("{}={}", call_name(index), format_pick(*pick)));
    }
  }
  return fmt::to_string(fmt::join(choices, ","));
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  text = trimmed(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(number)) {
    return std::nullopt;
  }
  return number;
}

std::optional<double> parse_seconds(std::string_view text) {
  using Unit = std::pair<std::string_view, double>;
  const std::size_t unit_start = text.find_last_of("0123456789.") + 1;
  const std::optional<double> number = parse_number(text.substr(0, unit_start));
  for (const auto& [unit, seconds] : std::initializer_list<Unit>{{"", 1},
                                                                 {"s", 1},
                                                                 {"sec", 1},
                                                                 {"seconds", 1},
                                                                 {"ms", 1e-3},
                                                                 {"m", 60},
                                                                 {"min", 60},
                                                                 {"minutes", 60},
                                                                 {"h", 3600}}) {
    if (number && *number >= 0 && same_name(text.substr(unit_start), unit)) {
      return *number * seconds;
    }
  }
  return std::nullopt;
}

TransportSetting parse_transport_setting(std::string_view text) {
  return static_cast<TransportSetting>(parse_name(text, transport_names, "transport"));
}

Pick parse_pick(Collective collective, std::string_view text) {
  const std::string_view name = algorithm_name_in(text);
  const std::string_view parameters = trimmed(text.substr(std::min(text.size(), name.size() + 1)));
  const Algorithm* algorithm = find_algorithm(collective, trimmed(name));
  if (algorithm != nullptr) {
    return {algorithm, parse_parameters(parameters, algorithm->parameters)};
  }
  if (!parameters.empty()) {
    throw InputError{fmt::format("host takes no parameters; leave out {:?}", parameters)};
  }
  return {};
}

std::string format_pick(const Pick& pick) {
  if (pick.algorithm == nullptr) {
    return std::string{host_name};
  }
  if (pick.algorithm->is_short) {
    return std::string{pick.algorithm->name};
  }
  const std::string parameters = format_parameters(pick.parameters, pick.algorithm->parameters);
  return fmt::format("{}{}{}", pick.algorithm->name, parameters.empty() ? "" : ":", parameters);
}

bool has_algorithm(Collective collective, std::string_view text) {
  const std::string_view name = algorithm_name_in(text);
  return same_name(name, host_name) || std::ranges::any_of(catalogue(), [&](const auto& entry) {
           return entry.collective == collective && same_name(name, entry.name);
         });
}

Forced parse_forced(std::string_view text) {
  Forced forced;
  for (const std::string_view choice : split(text, ",;")) {
    const std::size_t equals = algorithm_name_in(choice).find('=');
    if (equals == std::string_view::npos) {
      throw InputError{fmt::format(
          "{:?} is not COLLECTIVE=ALGORITHM; write it as allreduce=ring,bcast=host. `tutti "
          "algorithms` lists the names",
          choice)};
    }
    if (const std::size_t index = find_call_name(choice.substr(0, equals)).value_or(0);
        index >= collective_count) {
      if (!same_name(choice.substr(equals + 1), host_name)) {
        throw InputError{fmt::format("{} can only be forced to host; else it follows {}",
                                     call_name(index), name_of(chosen_as(collective_at(index))))};
      }
      forced[index] = Pick{};
      continue;
    }
    const Collective collective = parse_collective(choice.substr(0, equals));
    forced[index_of(collective)] = parse_pick(collective, choice.substr(equals + 1));
  }
  return forced;
}

std::vector<SettingInfo> all_settings() {
  std::vector<SettingInfo> all(known_variables.size());
  std::ranges::transform(known_variables, all.begin(), &Variable::info);
  return all;
}

Variables tutti_variables(const char* const* environment) {
  Variables variables;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view assignment = *environment;
    const std::size_t equals = assignment.find('=');
    if (equals != std::string_view::npos &&
        same_name(assignment.substr(0, variable_prefix.size()), variable_prefix)) {
      variables.emplace(assignment.substr(0, equals), assignment.substr(equals + 1));
    }
  }
  return variables;
}

void check_setting(std::string_view name, std::string_view value) {
  Settings settings;
  for (const Variable& variable : known_variables) {
    if (variable.info.name == name && !unquoted(value).empty()) {
      variable.read(settings, unquoted(value));
    }
  }
}

Settings parse_settings(const Variables& variables, std::vector<std::string>& complaints) {
  Settings settings;
  for (const auto& [name, value] : variables) {
    const auto find = [&, typed = std::string_view{name}](auto matches) {
      return std::ranges::find_if(
          known_variables, [&](const Variable& known) { return matches(typed, known.info.name); });
    };
    const auto* const variable = find(same_name);
    if (variable == known_variables.end()) {
      if (const auto* const meant = find(is_near_miss); meant != known_variables.end()) {
        complaints.push_back(fmt::format("ignoring {}, which is no setting; did you mean {}?", name,
                                         meant->info.name));
      }
      continue;
    }
    try {
      if (const std::string_view text = unquoted(value); !text.empty()) {
        variable->read(settings, text);
      }
    } catch (const InputError& error) {
      complaints.push_back(fmt::format("ignoring {}: {}", name, error.what()));
    }
  }
  return settings;
}

Variables steering_settings(const Settings& settings) {
  const auto digit = [](bool is_on) { return std::string{is_on ? "1" : "0"}; };
  return {
      {"TUTTI_ALGORITHM", format_forced(settings.forced)},
      {"TUTTI_DISABLE", digit(settings.disable)},
      {"TUTTI_HOST_BUFFERS", digit(settings.host_buffers)},
      {"TUTTI_LEARN", settings.learn_file.empty() ? "" : "FILE"},
      {"TUTTI_PROVIDER", settings.provider},
      {"TUTTI_RACE", settings.races == Races::often ? "often" : digit(settings.races == Races::on)},
      {"TUTTI_REPRODUCIBLE", digit(settings.reproducible)},
      {"TUTTI_TIMEOUT", fmt::to_string(settings.timeout_seconds)},
      {"TUTTI_TRANSPORT",
       std::string{transport_names[static_cast<std::size_t>(settings.transport)]}},
      {"TUTTI_VERIFY", digit(settings.verify)},
  };
}

}  // namespace tutti
