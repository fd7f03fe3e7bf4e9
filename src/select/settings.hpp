#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "algorithms/catalogue.hpp"
#include "topology/grid.hpp"

namespace tutti {

/// An algorithm, or the host MPI if null, and as many of its parameters as were given.
struct Pick {
  const Algorithm* algorithm = nullptr;
  Parameters parameters;

  friend bool operator==(const Pick&, const Pick&) = default;
};

/// Reads "ring" or "mesh-hybrid:levels=1". Throws InputError.
Pick parse_pick(Collective collective, std::string_view text);
std::string format_pick(const Pick& pick);
/// Whether the name in such a text is "host" or one of the collective's algorithms.
bool has_algorithm(Collective collective, std::string_view text);

/// None unless all of `text`, space aside, is a finite number.
std::optional<double> parse_number(std::string_view text);
/// "90", "90s", "1.5 min" or "2h"; none for anything else.
std::optional<double> parse_seconds(std::string_view text);

/// By `index_of` a collective. A call that follows another's choice can only be forced to the host.
using Forced = std::array<std::optional<Pick>, call_name_count>;

/// Reads "bcast=host,alltoall=mesh-hybrid:levels=1". Throws InputError.
Forced parse_forced(std::string_view text);

enum class TransportSetting : std::uint8_t { automatic, fabric, mpi };
TransportSetting parse_transport_setting(std::string_view text);

enum class Races : std::uint8_t { off, on, often };

struct Settings {
  std::string table_file;
  Forced forced;
  TransportSetting transport = TransportSetting::automatic;
  std::string provider;
  std::string interface;
  Topology topology;
  std::string report_file;  ///< "-" for the summary.
  Races races = Races::on;
  std::string learn_file;
  bool verify = false;
  bool reproducible = false;
  double timeout_seconds = 0;  ///< 0 for none.
  bool host_buffers = false;
  bool disable = false;
};

/// `tutti run` makes an option of each.
struct SettingInfo {
  std::string_view name;   ///< The variable's.
  std::string_view value;  ///< Such as "FILE"; empty for a switch.
  std::string_view meaning;
};
std::vector<SettingInfo> all_settings();

/// The TUTTI_* variables, by name.
using Variables = std::map<std::string, std::string>;
Variables tutti_variables(const char* const* environment);

/// Throws an InputError for a value that `parse_settings` would complain of.
void check_setting(std::string_view name, std::string_view value);

/// A bad value, or a near miss of a name, adds one complaint and leaves the default.
Settings parse_settings(const Variables& variables, std::vector<std::string>& complaints);

/// The settings that steer a collective and so must be the same on all ranks, by variable name,
/// spelt one way however they were typed. Not the table or topology, which rank 0 alone reads.
Variables steering_settings(const Settings& settings);

}  // namespace tutti
