// `tutti compare`: runs a command in turn with and without its `tutti run`.
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

#include "cli/commands.hpp"
#include "common/text.hpp"
#include "heats/paired.hpp"
#include "report/display.hpp"
#include "report/statistics.hpp"
#include "select/settings.hpp"

namespace tutti::cli {
namespace {

using Command = std::vector<std::string>;

struct CompareOptions {
  std::size_t pairs = 0;  ///< 0 for as many as it takes.
  Command command;
};

std::vector<char*> pointers_to(Command& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

/// A launcher may start several programs, each through a `tutti run` of its own.
Command without_tutti(Command command) {
  const std::vector<char*> words = pointers_to(command);
  const auto count = static_cast<int>(command.size());
  Command plain;
  for (int index = 0; index < count;) {
    char* const* word = words.data() + index;
    if (index + 1 < count && std::filesystem::path{word[0]}.filename() == "tutti" &&
        std::string_view{word[1]} == "run") {
      index += 1 + count_words_before_program(count - index - 1, word + 1);
    } else {
      plain.emplace_back(*word);
      ++index;
    }
  }
  if (plain.size() == command.size()) {
    throw InputError{
        "the command has no `tutti run` to leave out; try `tutti compare -- mpirun -n 4 tutti run "
        "./app`"};
  }
  return plain;
}

std::string end_of(std::FILE* output) {
  std::array<char, 2000> text{};
  if (std::fseek(output, -static_cast<long>(text.size()), SEEK_END) != 0) {
    std::rewind(output);
  }
  return {text.data(), std::fread(text.data(), 1, text.size(), output)};
}

/// The command has no input, and its output is shown only if it fails.
double seconds_to_run(Command command) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> output{std::tmpfile(), std::fclose};
  if (!output) {
    throw std::system_error{errno, std::generic_category(), "cannot make a temporary file"};
  }
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&streams, fileno(output.get()), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, fileno(output.get()), STDERR_FILENO);
  const auto start = std::chrono::steady_clock::now();
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), &streams, nullptr,
                                 pointers_to(command).data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) {
    throw InputError{fmt::format("cannot run {:?}: {}", command.front(), std::strerror(error))};
  }
  int status = 0;
  waitpid(child, &status, 0);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  if (status != 0) {
    throw std::runtime_error{fmt::format(
        "`{}` ended with {} {}. Its last output was:\n{}",
        printable(fmt::to_string(fmt::join(command, " "))), WIFEXITED(status) ? "status" : "signal",
        WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), end_of(output.get()))};
  }
  return seconds.count();
}

bool are_enough(const std::vector<double>& ratios, const CompareOptions& options) {
  constexpr std::size_t usual_pairs = 10;
  constexpr std::size_t most_pairs = 40;
  if (options.pairs != 0) {
    return ratios.size() == options.pairs;
  }
  return ratios.size() == most_pairs ||
         (ratios.size() >= usual_pairs && PairedSpeedup{ratios}.is_settled());
}

void compare(const CompareOptions& options) {
  const Command plain = without_tutti(options.command);
  if (const char* preloads = std::getenv("LD_PRELOAD");
      preloads != nullptr && std::strstr(preloads, "libtutti") != nullptr) {
    throw InputError{"LD_PRELOAD names Tutti, so both sides would have it; unset that"};
  }
  std::vector<std::string> ignored;
  const Settings inherited = parse_settings(tutti_variables(environ), ignored);
  if (inherited.disable) {
    warn("TUTTI_DISABLE is set, so Tutti may serve neither side");
  }
  if (!inherited.report_file.empty()) {
    warn("TUTTI_REPORT is set, so each run with Tutti also pays for a report");
  }
  // If our parent ignores it, nothing could tell us that a run has failed.
  std::signal(SIGCHLD, SIG_DFL);
  std::vector<double> without;
  std::vector<double> with;
  std::vector<double> ratios;
  for (std::size_t pair = 0; !are_enough(ratios, options); ++pair) {
    // Each side goes first in turn, so that a machine which drifts favours neither.
    for (const bool has_tutti : {pair % 2 == 0, pair % 2 != 0}) {
      (has_tutti ? with : without).push_back(seconds_to_run(has_tutti ? options.command : plain));
    }
    ratios.push_back(without.back() / with.back());
    fmt::print(stderr, "pair {}: {} without Tutti, {} with\n", pair + 1,
               format_seconds(without.back()), format_seconds(with.back()));
  }
  const PairedSpeedup speedup{ratios};
  fmt::print(
      "{}: a speed-up of {:.3f}x with Tutti, likely between {:.3f}x and {:.3f}x\n"
      "Medians of {} runs: {} without Tutti, {} with\n",
      speedup.verdict(), speedup.estimate, speedup.low, speedup.high, ratios.size(),
      format_seconds(median_of(without)), format_seconds(median_of(with)));
  if (speedup.verdict() == "no difference" && !speedup.is_settled()) {
    fmt::print("The runs vary so much that they could hide a difference; try more --pairs.\n");
  }
}

}  // namespace

void add_compare_command(CLI::App& app, std::vector<std::string> users_command) {
  const auto options =
      std::make_shared<CompareOptions>(CompareOptions{.command = std::move(users_command)});
  CLI::App* command =
      app.add_subcommand("compare", "Time a command in turn with and without its `tutti run`");
  command
      ->add_option("--pairs", options->pairs,
                   "Runs of each side, from 5 to 1000; by default 10, or up to 40 if they vary")
      ->check(CLI::Range(PairedSpeedup::fewest_pairs, std::size_t{1000}))
      ->option_text("N");
  command->allow_extras();
  command->footer("The command follows --, as in: tutti compare -- mpirun -n 64 tutti run ./app");
  command->callback([options, command] {
    if (options->command.empty() || !command->remaining().empty()) {
      throw InputError{
          "give only --pairs before --, and the command after it: `tutti compare -- mpirun -n 4 "
          "tutti run ./app`"};
    }
    compare(*options);
  });
}

}  // namespace tutti::cli
