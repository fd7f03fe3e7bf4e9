// Finds and reads the table's file.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "common/mpi_name.hpp"
#include "common/text.hpp"
#include "select/selector.hpp"
#include "select/table.hpp"

namespace tutti {
namespace {

namespace fs = std::filesystem;

std::string environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string users_folder() {
  if (const std::string folder = environment_value("XDG_CONFIG_HOME"); !folder.empty()) {
    return folder + "/tutti";
  }
  const std::string home = environment_value("HOME");
  return home.empty() ? "" : home + "/.config/tutti";
}

/// Most of a calibrated table is the measurements at its end, which steer nothing and would take
/// milliseconds of every job's start to parse. They stay if anything else was written among them.
std::string without_last_measurements(std::string text) {
  constexpr std::string_view heading = "[[measurement]]";
  constexpr std::array<std::string_view, 7> keys = {
      "us.\"",        "collective = ", "hosts = ", "ranks_per_host = ",
      "transport = ", "op = ",         "size = "};
  const std::size_t start = text.find(fmt::format("\n{}", heading));
  const auto is_foreign = [&](std::string_view line) {
    return line != heading &&
           std::ranges::none_of(keys, [&](std::string_view key) { return line.starts_with(key); });
  };
  // Within a string of several lines, a heading would be no heading.
  if (start != std::string::npos && std::min(text.find(R"(""")"), text.find("'''")) > start &&
      std::ranges::none_of(split(std::string_view{text}.substr(start), "\n"), is_foreign)) {
    text.resize(start + 1);
  }
  return text;
}

}  // namespace

std::string read_table_text(const std::string& path) {
  const auto unreadable = [&](std::string_view cause) {
    return InputError{fmt::format("{}: cannot read the tuning table: {}", path, cause)};
  };
  // Asked before opening: opening a FIFO waits for a writer, and a device may never end.
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) {
    throw unreadable(error.message());
  }
  if (!fs::is_regular_file(status)) {
    throw unreadable(fs::is_directory(status) ? "it is a directory" : "it is not a regular file");
  }
  const std::uintmax_t bytes = fs::file_size(path, error);
  if (error) {
    throw unreadable(error.message());
  }
  if (bytes > largest_table_bytes) {
    throw unreadable(fmt::format("it is too large, with {} bytes; the limit is {}", bytes,
                                 format_size(largest_table_bytes)));
  }
  std::string text(bytes, '\0');
  if (std::ifstream file{path, std::ios::binary};
      !file.read(text.data(), static_cast<std::streamsize>(bytes))) {
    throw unreadable(file.is_open() ? "it ended early" : std::generic_category().message(errno));
  }
  return text;
}

Table read_table(const std::string& path) { return parse_table(read_table_text(path), path); }

std::string table_name_for(std::string_view mpi_version) {
  return mpi_version.empty() ? "table.toml" : fmt::format("table-{}.toml", mpi_series(mpi_version));
}

std::string table_path(const std::string& named, const std::string& prefix,
                       std::string_view mpi_version) {
  if (!named.empty()) {
    return named;
  }
  // What is installed in /usr, which /lib may lead into, is configured in /etc.
  const std::string sites_folder = (prefix == "/usr" || prefix == "/" ? "" : prefix) + "/etc/tutti";
  for (const std::string& folder : {users_folder(), sites_folder}) {
    for (const std::string& name : {table_name_for(mpi_version), table_name_for({})}) {
      const fs::path path = fs::path{folder} / name;
      if (std::error_code error; !folder.empty() && fs::exists(path, error)) {
        return path;
      }
    }
  }
  return {};
}

std::string this_processor() {
  std::ifstream file{"/proc/cpuinfo"};
  for (std::string line; std::getline(file, line);) {
    // The names on x86, Arm and POWER.
    const std::size_t colon = line.find(':');
    const std::string_view key = trimmed(std::string_view{line}.substr(0, colon));
    if (colon != std::string::npos && (key == "model name" || key == "CPU part" || key == "cpu")) {
      return std::string{trimmed(std::string_view{line}.substr(colon + 1))};
    }
  }
  return {};
}

void check_origin(const Table& table, const std::string& path,
                  std::vector<std::string>& complaints) {
  const std::string& measured_on = table.origin.processor;
  const std::string here = measured_on.empty() ? "" : this_processor();
  if (!here.empty() && !same_name(measured_on, here)) {
    complaints.push_back(
        fmt::format("{} was measured on another kind of machine ({:?}, not {:?}); using it all "
                    "the same. Run tutti-calibrate here for a better table",
                    path, measured_on, here));
  }
}

FoundTable find_table_text(const Settings& settings, const std::string& prefix,
                           std::string_view mpi_version, std::vector<std::string>& complaints) {
  if (const std::string path = table_path(settings.table_file, prefix, mpi_version);
      !path.empty()) {
    try {
      const std::string text = without_last_measurements(read_table_text(path));
      Table table = parse_table(text, path);
      check_origin(table, path, complaints);
      const std::string& measured_under = table.origin.host_mpi;
      if (measured_under.empty() || mpi_version.empty() || table.rules.empty() ||
          mpi_series(measured_under) == mpi_series(mpi_version)) {
        return {text, path};
      }
      complaints.push_back(fmt::format(
          "{} was measured under {:?}, not {}; using its link costs but not its rules. Run "
          "tutti-calibrate under this MPI, and keep its table as ~/.config/tutti/{}",
          path, measured_under, short_mpi_name(mpi_version), table_name_for(mpi_version)));
      table.rules.clear();
      table.measurements.clear();
      return {format_table(table), path};
    } catch (const InputError& error) {
      complaints.push_back(fmt::format("{}. Using the built-in table instead", error.what()));
    }
  }
  return {std::string{built_in_table_text()}, "built-in"};
}

std::shared_ptr<const Table> load_table(const std::string& text) {
  const bool is_built_in = text == built_in_table_text();
  Table table = is_built_in ? built_in_table() : parse_table(text, "the tuning table");
  table.is_built_in = is_built_in;
  return std::make_shared<const Table>(std::move(table));
}

}  // namespace tutti
