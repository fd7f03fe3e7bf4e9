// The MPI test program: named cases that every rank runs, with libtutti.so preloaded. Expected
// values are computed locally, and the harness itself talks only through PMPI.
#pragma once

#include <fmt/format.h>
#include <mpi.h>

#include <cstdint>
#include <string>
#include <vector>

namespace suite {

enum class Runs : std::uint8_t {
  always,
  with_threads,  ///< Only under MPI_THREAD_MULTIPLE.
  at_finalize,   ///< Inside MPI_Finalize.
  when_named,
};

/// Defining one adds it to the program.
struct Case {
  Case(const char* name, void (*body)(), Runs runs) noexcept;

  const char* name;
  void (*body)();
  Runs runs;
  const Case* next;
};

#define TEST_CASE(name, runs)                      \
  void name();                                     \
  const Case name##_case{#name, name, Runs::runs}; \
  void name()

/// Prints the message with the case and the rank, and ends the job.
[[noreturn]] void fail(const std::string& message);

inline void require(bool holds, const char* otherwise) {
  if (!holds) {
    fail(otherwise);
  }
}

/// The values that followed `--NAME=` on the command line.
std::vector<std::string> option_values(const std::string& name);
long number_option(const std::string& name, long otherwise);

int rank_in(MPI_Comm comm = MPI_COMM_WORLD);
int size_of(MPI_Comm comm = MPI_COMM_WORLD);
void nap(long microseconds);
/// Prints a line on rank 0.
void say(const std::string& line);

/// Well-mixed bits that any rank can work out.
constexpr std::uint64_t mix(std::uint64_t first, std::uint64_t second) {
  std::uint64_t bits = (first + 1) * 0x9e3779b97f4a7c15 + second * 0xd1342543de82ef95;
  bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9;
  return bits ^ bits >> 29;
}

/// Forces algorithms as `tutti_force_algorithm` does, and fails if that is refused.
void force(MPI_Comm comm, const std::string& choices);
std::string last_algorithm();
std::string last_parameters();
/// Whether Tutti ran this thread's last collective itself.
inline bool was_served() { return !last_algorithm().empty() && last_algorithm() != "host"; }
/// Whether the run expects that of all calls but those declared below; not so with `--on-host` or
/// `--anywhere`.
bool expects_service();
/// The native MPI may then win any call.
bool has_races();
/// Whether the native MPI's name and version start so.
bool is_native(std::string_view start);
/// Declares that so many more of this rank's calls in the current case go to the native MPI. Any
/// thread may do so, before or after the calls.
void expect_passed(std::uint64_t calls);
/// The same for calls that may go either way.
void allow_passed(std::uint64_t calls);

}  // namespace suite
