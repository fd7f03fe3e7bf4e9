#include "report/report_file.hpp"

#include <fmt/chrono.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "common/process.hpp"
#include "common/text.hpp"
#include "report/files.hpp"
#include "report/run_summary.hpp"

namespace tutti {
namespace {

namespace fs = std::filesystem;

std::string batch_job_id() {
  for (const char* name :
       {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID", "COBALT_JOBID", "JOB_ID"}) {
    if (const char* id = std::getenv(name); id != nullptr && *id != '\0') {
      return id;
    }
  }
  return std::to_string(getpid());
}

std::string user_name() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> texts{};
  getpwuid_r(getuid(), &entry, texts.data(), texts.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(getuid());
}

struct Expansion {
  std::string name;
  bool has_job = false;
};

Expansion expand(std::string_view pattern) {
  Expansion expansion;
  while (!pattern.empty()) {
    const std::string_view mark = pattern.substr(0, 2);
    const std::string value = mark == "%j"   ? batch_job_id()
                              : mark == "%p" ? std::to_string(getpid())
                              : mark == "%u" ? user_name()
                              : mark == "%h" ? own_host_name()
                              : mark == "%%" ? "%"
                                             : "";
    expansion.name += value.empty() ? pattern.substr(0, 1) : value;
    expansion.has_job = expansion.has_job || mark == "%j";
    pattern.remove_prefix(value.empty() ? 1 : 2);
  }
  return expansion;
}

/// "run.json", or else "run-2.json" and so on. It creates the file, so that no other job can take
/// it.
std::string claim_free_name(const fs::path& wanted) {
  for (int number = 1;; ++number) {
    const fs::path path =
        number == 1 ? wanted
                    : wanted.parent_path() / fmt::format("{}-{}{}", wanted.stem().string(), number,
                                                         wanted.extension().string());
    std::FILE* file = std::fopen(path.c_str(), "wxe");
    if (file != nullptr) {
      std::fclose(file);
    }
    if (file != nullptr || errno != EEXIST) {
      return path;  // After any other error, writing it will tell the cause.
    }
  }
}

std::string choose_path(const std::string& pattern) {
  const auto [name, has_job] = expand(pattern);
  if (std::error_code error; name.ends_with('/') || fs::is_directory(name, error)) {
    fs::create_directories(name, error);
    return claim_free_name(fs::path{name} / expand("%u-%j.json").name);
  }
  return has_job ? claim_free_name(name) : name;
}

std::vector<std::string> own_arguments() {
  std::ifstream file{"/proc/self/cmdline"};
  std::vector<std::string> arguments;
  for (std::string argument; std::getline(file, argument, '\0');) {
    arguments.push_back(argument);
  }
  return arguments;
}

}  // namespace

std::string program_name_in(const std::vector<std::string>& arguments) {
  const auto last_part = [](const fs::path& path) { return path.filename().string(); };
  std::string program = arguments.empty() ? "" : last_part(arguments.front());
  const auto runs_scripts = [&](std::string_view name) { return program.starts_with(name); };
  if (std::ranges::none_of(std::array{"python", "pypy", "julia"}, runs_scripts)) {
    return program;
  }
  for (std::size_t index = 1; index < arguments.size() && arguments[index] != "-c"; ++index) {
    const std::string& argument = arguments[index];
    if (argument == "-W" || argument == "-X") {
      ++index;
    } else if (!argument.starts_with('-') && argument != "mpi4py" &&
               !argument.starts_with("mpi4py.")) {
      return last_part(argument);
    }
  }
  return program;
}

void ReportFile::deliver(RunReport report) {
  report.program = program_name_in(own_arguments());
  report.user = user_name();
  report.date = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  report.version = TUTTI_VERSION_TEXT;
  if (pattern_ != "-") {
    try {
      if (path_.empty()) {
        path_ = choose_path(pattern_);
      }
      if (!report.is_partial || !is_stream(path_)) {
        write_file(path_, to_json(report));
      }
      return;
    } catch (const InputError& error) {
      if (!report.is_partial) {
        warn(fmt::format("TUTTI_REPORT: {}; here is the report's summary instead", error.what()));
      }
    }
  }
  if (!report.is_partial) {
    std::fputs(summary_of(report).c_str(), stderr);
  }
}

std::string absolute_pattern(const std::string& pattern) {
  if (pattern.empty() || pattern == "-") {
    return pattern;
  }
  std::error_code ignored;
  std::string folder;
  for (const char letter : fs::current_path(ignored).string()) {
    folder.append(letter == '%' ? 2 : 1, letter);
  }
  return fs::path{folder} / pattern;
}

}  // namespace tutti
