// simulation [SEEDS [FIRST]] runs the real runtime on ranks that are fibers of one thread. A seed
// repeats exactly. See docs/development.md.
#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <list>

#include "player.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

namespace tutti::test {
namespace {

/// It is made before each seed, as a signal handler cannot format.
std::string crash_message;

void tell_of_crash(int signal) {
  [[maybe_unused]] const auto written =
      write(STDERR_FILENO, crash_message.data(), crash_message.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

[[noreturn]] void fail(std::uint64_t seed, const std::string& failure, const Scenario& scenario,
                       const std::list<Player>& players) {
  fmt::print(stderr, "{}\n", scenario.describe());
  for (std::size_t thread = 0; thread < scenario.programs.size(); ++thread) {
    for (std::size_t number = 0; const Step& step : scenario.programs[thread]) {
      fmt::print(stderr, "thread {}, step {}: {}\n", thread, number++, step.describe());
    }
  }
  for (const Player& player : players) {
    fmt::print(stderr, "{}\n", player.whereabouts());
  }
  fmt::print(stderr, "seed {} failed: {}\n", seed, failure);
  std::_Exit(1);
}

/// Returns its trace.
std::uint64_t simulate(std::uint64_t seed, Totals& totals) {
  const Scenario scenario{seed};
  Scheduler scheduler{~seed, scenario.tick_nanoseconds};
  FakeJob job{scenario.agreed.places.size()};
  std::vector<std::vector<Tally>> tallies(scenario.programs.size());
  std::list<Process> processes;
  std::list<Player> players;
  for (const int rank : job.ranks) {
    Process& process = processes.emplace_back(scenario, scheduler, job, rank);
    for (std::size_t thread = 0; thread < tallies.size(); ++thread) {
      tallies[thread].resize(scenario.programs[thread].size());
      Player& player =
          players.emplace_back(scenario, scheduler, process, thread, tallies[thread], totals);
      scheduler.add([&player] { player.play(); });
    }
    if (scenario.has_progress_thread) {
      scheduler.add([&process] { process.move_flights(); });
    }
  }
  if (const std::string failure = scheduler.run(); !failure.empty()) {
    fail(seed, job.has_ended ? job.last_words : failure, scenario, players);
  }
  return scheduler.trace();
}

/// 0 unless the text is a number.
std::uint64_t number_in(std::string_view text) {
  std::uint64_t number = 0;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? number : 0;
}

int run_seeds(std::uint64_t seeds, std::uint64_t first) {
  std::signal(SIGABRT, tell_of_crash);
#ifndef __SANITIZE_ADDRESS__
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
    std::signal(signal, tell_of_crash);
  }
#else
  __sanitizer_set_death_callback([] { fmt::print(stderr, "{}", crash_message); });
#endif
  Totals totals;
  std::uint64_t trace = 0;
  for (std::uint64_t seed = first; seed - first < seeds; ++seed) {
    crash_message = fmt::format("seed {} failed: it crashed\n", seed);
    trace = simulate(seed, totals);
  }
  fmt::print("seeds {} to {} passed: {} calls, {} on teams with slots, {} native, {} new epochs\n",
             first, first + seeds - 1, totals.calls, totals.calls_with_slots, totals.native_calls,
             totals.new_epochs);
  fmt::print("the last seed's trace is {:016x}\n", trace);
  // So many seeds that miss a mechanism would show that the simulation no longer reaches it.
  constexpr std::uint64_t enough_seeds = 100;
  return seeds >= enough_seeds &&
                 std::min({totals.calls_with_slots, totals.native_calls, totals.new_epochs}) == 0
             ? 1
             : 0;
}

}  // namespace
}  // namespace tutti::test

int main(int count, char** arguments) {
  using namespace tutti::test;
  const std::uint64_t seeds = count > 1 ? number_in(arguments[1]) : 1;
  const std::uint64_t first = count > 2 ? number_in(arguments[2]) : 1;
  if (count > 3 || seeds == 0 || first == 0) {
    std::fputs("usage: simulation [SEEDS [FIRST]], with numbers from 1 up\n", stderr);
    return 2;
  }
  try {
    return run_seeds(seeds, first);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s%s\n", crash_message.c_str(), error.what());
    return 1;
  }
}
