// `tutti run`: becomes the user's program, with Tutti preloaded. Every rank of a job goes through
// it.
#include <fmt/format.h>
#include <getopt.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <optional>
#include <system_error>

#include "cli/commands.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"
#include "select/settings.hpp"

namespace tutti::cli {
namespace {

/// "host-buffers" for TUTTI_HOST_BUFFERS.
std::string option_name_of(const SettingInfo& setting) {
  std::string name{setting.name.substr(setting.name.find('_') + 1)};
  for (char& letter : name) {
    letter = letter == '_' ? '-' : static_cast<char>(letter - 'A' + 'a');
  }
  return name;
}

void print_run_help() {
  fmt::print(
      "{}\nUsage: mpirun ... tutti run [OPTION...] PROGRAM [ARGUMENT...]\n\n"
      "Each option sets the TUTTI_* variable of its name. A switch also takes =0.\n",
      run_summary);
  for (const SettingInfo& setting : all_settings()) {
    fmt::print("  --{:<20}{}\n", fmt::format("{} {}", option_name_of(setting), setting.value),
               setting.meaning);
  }
}

/// Leaves `optind` at the program. None if help was asked for. Not CLI11, which would look for its
/// own options and commands among the program's arguments.
std::optional<Variables> read_run_options(int count, char* const* arguments) {
  constexpr int first_setting = 256;
  const std::vector<SettingInfo> settings = all_settings();
  std::vector<std::string> names;
  names.reserve(settings.size());
  std::vector<option> options = {{"help", no_argument, nullptr, 'h'}};
  for (int code = first_setting; const SettingInfo& setting : settings) {
    options.push_back({names.emplace_back(option_name_of(setting)).c_str(),
                       setting.value.empty() ? optional_argument : required_argument, nullptr,
                       code++});
  }
  options.emplace_back();
  Variables variables;
  // With 0, getopt forgets any earlier scan, and goes on to 1.
  for (optind = 0;;) {
    const char* word = arguments[std::max(optind, 1)];
    const int code = getopt_long(count, arguments, "+:h", options.data(), nullptr);
    if (code == -1 || code == 'h') {
      return code == 'h' ? std::nullopt : std::optional{variables};
    }
    if (code == '?') {
      throw InputError{fmt::format("there is no option {:?}; see `tutti run --help`", word)};
    }
    if (code == ':' ||
        (optarg == arguments[optind - 1] && std::string_view{optarg}.starts_with("--"))) {
      throw InputError{fmt::format("{} needs a value; see `tutti run --help`", word)};
    }
    const SettingInfo& setting = settings[static_cast<std::size_t>(code - first_setting)];
    variables[std::string{setting.name}] = optarg == nullptr ? "1" : optarg;
  }
}

void prepend_to(const char* variable, const std::string& item) {
  const char* old = std::getenv(variable);
  setenv(variable, (old == nullptr || *old == '\0' ? item : item + ':' + old).c_str(), 1);
}

/// First, so that a profiler that is preloaded too sees the calls that Tutti passes on.
void preload_tutti() {
  std::filesystem::path library = own_library("libtutti.so", "../../interpose");
  if (library.empty()) {
    throw std::runtime_error{
        fmt::format("the installation in {} lacks libtutti.so", own_prefix().string())};
  }
  if (library.string().find_first_of(":;") != std::string::npos) {
    throw std::runtime_error{
        fmt::format("cannot preload {}; move Tutti to a path without : or ;", library.string())};
  }
  // LD_PRELOAD cannot hold a space, but the search path can.
  if (library.string().find(' ') != std::string::npos) {
    prepend_to("LD_LIBRARY_PATH", library.parent_path());
    library = library.filename();
  }
  std::string preloads = library;
  const char* others = std::getenv("LD_PRELOAD");
  for (const std::string_view other : split(others == nullptr ? "" : others, ": ")) {
    if (!other.substr(other.rfind('/') + 1).starts_with("libtutti.so")) {
      preloads += fmt::format(":{}", other);
    }
  }
  setenv("LD_PRELOAD", preloads.c_str(), 1);
  // AddressSanitizer wants to come first lest its functions be hidden, and Tutti hides none.
  prepend_to("ASAN_OPTIONS", "verify_asan_link_order=0");
}

}  // namespace

int count_words_before_program(int count, char* const* arguments) {
  if (!read_run_options(count, arguments) || optind == count) {
    throw InputError{"its `tutti run` names no program"};
  }
  return optind;
}

int run_program(int count, char** arguments) {
  const std::optional<Variables> variables = read_run_options(count, arguments);
  if (!variables) {
    print_run_help();
    return 0;
  }
  if (optind == count) {
    throw InputError{
        "name the program to run, after the options and their values; see `tutti run --help`"};
  }
  for (const auto& [name, value] : *variables) {
    try {
      check_setting(name, value);
    } catch (const InputError& error) {
      throw InputError{fmt::format("--{}: {}", option_name_of({name}), error.what())};
    }
    setenv(name.c_str(), value.c_str(), 1);
  }
  if (std::vector<std::string> told_later;
      !parse_settings(tutti_variables(environ), told_later).report_file.empty()) {
    // The program keeps this process, which says so at its end if it has never started MPI.
    setenv("_TUTTI_REPORTING_PROCESS", std::to_string(getpid()).c_str(), 1);
  }
  preload_tutti();
  execvp(arguments[optind], arguments + optind);
  const int error = errno;
  if (error == ENOENT) {
    // Launchers find a program in the current folder too.
    execv(arguments[optind], arguments + optind);
  }
  warn(fmt::format("cannot run {:?}: {}", arguments[optind],
                   std::generic_category().message(error)));
  return error == ENOENT ? 127 : 126;  // As a shell does.
}

}  // namespace tutti::cli
