//   suite [--threads] [--may-pass=N | --on-host | --anywhere] [CASE...] [-CASE...]
//   [--NAME=VALUE...]
//
// Without a CASE it runs all that need no naming. Tutti must serve every call that a case does not
// declare, but for up to N in each that the job's settings give to the native MPI. With --on-host
// it must serve none, and with --anywhere either will do.
#include "harness.hpp"

#include <tutti.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

// The program is not linked with Tutti: these come from the preloaded library.
#pragma weak tutti_calls_served
#pragma weak tutti_calls_passed
#pragma weak tutti_last_algorithm
#pragma weak tutti_last_parameters
#pragma weak tutti_force_algorithm

namespace suite {
namespace {

const Case* newest_case = nullptr;
const char* current_case = "start";
std::vector<std::string> arguments;
int world_rank = 0;
bool has_run_at_finalize = false;
/// How many of the current case's calls go to the native MPI.
std::atomic<std::uint64_t> least_passed;
std::atomic<std::uint64_t> most_passed;

bool has_argument(const std::string& text) { return std::ranges::count(arguments, text) > 0; }

std::vector<const Case*> chosen_cases() {
  const auto named =
      std::ranges::count_if(arguments, [](const std::string& text) { return text[0] != '-'; });
  std::vector<const Case*> cases;
  for (const Case* each = newest_case; each != nullptr; each = each->next) {
    const bool is_default = each->runs != Runs::when_named &&
                            (each->runs != Runs::with_threads || has_argument("--threads")) &&
                            !has_argument(std::string{"-"} + each->name);
    if (named > 0 ? has_argument(each->name) : is_default) {
      cases.insert(cases.begin(), each);
    }
  }
  require(named == 0 || named == std::ssize(cases), "a case is misspelt");
  return cases;
}

void check_service(std::uint64_t served, std::uint64_t passed) {
  require(served == 0 || !has_argument("--on-host"), "Tutti served calls that it should pass on");
  if (!expects_service()) {
    return;
  }
  require((has_races() ? tutti_calls_served() : served) > 0, "Tutti served no call");
  if (passed < least_passed || (passed > most_passed && !has_races())) {
    fail(fmt::format("Tutti passed {} of {} calls on, but the case declares {} to {}", passed,
                     served + passed, least_passed.load(), most_passed.load()));
  }
}

void run(const Case& chosen) {
  current_case = chosen.name;
  least_passed = 0;
  most_passed = static_cast<std::uint64_t>(number_option("may-pass", 0));
  const std::uint64_t served_before = tutti_calls_served();
  const std::uint64_t passed_before = tutti_calls_passed();
  const double start = PMPI_Wtime();
  chosen.body();
  const std::uint64_t served = tutti_calls_served() - served_before;
  const std::uint64_t passed = tutti_calls_passed() - passed_before;
  check_service(served, passed);
  PMPI_Barrier(MPI_COMM_WORLD);
  say(fmt::format("ok {}: {} of {} calls served, {:.2f} s", chosen.name, served, served + passed,
                  PMPI_Wtime() - start));
}

/// Set before any attribute of Tutti's, so deleted after them all.
void run_at_finalize(const Case& chosen) {
  const auto on_delete = [](MPI_Comm, int, void* value, void*) -> int {
    run(*static_cast<const Case*>(value));
    has_run_at_finalize = true;
    return MPI_SUCCESS;
  };
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, const_cast<Case*>(&chosen));
}

/// Not at exit, since both Tutti and the native MPI let go of their lifelong objects in Finalize.
void check_for_leaks() {
#ifdef __SANITIZE_ADDRESS__
  current_case = "end";
  require(__lsan_do_recoverable_leak_check() == 0, "memory has leaked");
#endif
}

void initialize(int argc, char** argv) {
#ifdef __SANITIZE_ADDRESS__
  // Open MPI's Init leaks in modules that it unloads, which no suppression can name.
  const __lsan::ScopedDisabler unwatched;
#endif
  arguments.assign(argv + 1, argv + argc);
  if (has_argument("--threads")) {
    int level = MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    require(level == MPI_THREAD_MULTIPLE, "MPI_THREAD_MULTIPLE is not provided");
  } else if (has_argument("--funneled")) {
    int level = MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  } else {
    MPI_Init(&argc, &argv);
  }
  world_rank = rank_in();
  require(tutti_calls_served != nullptr, "libtutti.so is not preloaded");
}

}  // namespace

Case::Case(const char* case_name, void (*case_body)(), Runs when) noexcept
    : name(case_name), body(case_body), runs(when), next(newest_case) {
  newest_case = this;
}

void fail(const std::string& message) {
  fmt::print(stderr, "FAIL {}: rank {}: {}\n", current_case, world_rank, message);
  PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  std::abort();
}

std::vector<std::string> option_values(const std::string& name) {
  const std::string prefix = "--" + name + "=";
  std::vector<std::string> values;
  for (const std::string& text : arguments) {
    if (text.starts_with(prefix)) {
      values.push_back(text.substr(prefix.size()));
    }
  }
  return values;
}

long number_option(const std::string& name, long otherwise) {
  const std::vector<std::string> values = option_values(name);
  return values.empty() ? otherwise : std::stol(values.back());
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

void nap(long microseconds) {
  std::this_thread::sleep_for(std::chrono::microseconds{microseconds});
}

void say(const std::string& line) {
  if (world_rank == 0) {
    // In one piece: MPICH leaves stdout unbuffered, and a warning could land before the newline.
    fmt::print("{}\n", line);
    std::fflush(stdout);
  }
}

void force(MPI_Comm comm, const std::string& choices) {
  if (tutti_force_algorithm(&comm, choices.c_str()) != TUTTI_SUCCESS) {
    fail("cannot force " + choices);
  }
}

std::string last_algorithm() { return tutti_last_algorithm(); }
std::string last_parameters() { return tutti_last_parameters(); }
bool is_native(std::string_view start) {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  return std::string_view{version.data()}.starts_with(start);
}

bool has_races() {
  const char* races = std::getenv("TUTTI_RACE");
  return races == nullptr || races != std::string{"0"};
}

bool expects_service() { return !has_argument("--on-host") && !has_argument("--anywhere"); }

void expect_passed(std::uint64_t calls) {
  least_passed += calls;
  most_passed += calls;
}

void allow_passed(std::uint64_t calls) { most_passed += calls; }

}  // namespace suite

int main(int argc, char** argv) {
  using namespace suite;
  initialize(argc, argv);
  const std::vector<const Case*> cases = chosen_cases();
  const auto last = std::ranges::find(cases, Runs::at_finalize, &Case::runs);
  if (last != cases.end()) {
    run_at_finalize(**last);
  }
  for (const Case* chosen : cases) {
    if (chosen->runs != Runs::at_finalize) {
      run(*chosen);
    }
  }
  check_for_leaks();
  MPI_Finalize();
  return last == cases.end() || has_run_at_finalize ? EXIT_SUCCESS : EXIT_FAILURE;
}
