#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/collective.hpp"
#include "report/display.hpp"
#include "report/files.hpp"

namespace tutti {

/// Calls that were treated alike.
struct CallRow {
  Collective collective = Collective::allreduce;
  std::string algorithm;  ///< "host" if they were passed on.
  std::string parameters;
  std::string transport;
  std::string reason;
  std::uint64_t min_bytes = 0;
  std::uint64_t max_bytes = 0;
  std::uint64_t count = 0;
  double seconds = 0;
};

struct RunReport {
  std::string host_mpi;
  int ranks = 0;
  int hosts = 0;
  std::vector<std::string> notes;  ///< Complaints and fall-backs, each once.
  std::vector<CallRow> calls;

  /// Joins it to the row that differs only in sizes, count and seconds, if there is one.
  void add(const CallRow& row);
  /// Adds another rank's rows and notes.
  void merge(const RunReport& other);

  [[nodiscard]] std::uint64_t calls_served() const;
  [[nodiscard]] std::uint64_t calls_passed() const;
};

std::string to_json(const RunReport& report);
/// Throws InputError.
RunReport run_report_from_json(std::string_view text);
/// "4 ranks on 2 hosts, Open MPI 4.1.4".
std::string describe_job(int ranks, int hosts, std::string_view host_mpi);
/// The rows that took the most time come first.
TextTable table_of(const RunReport& report);
/// For a terminal.
std::string summary_of(const RunReport& report);

/// Writes the JSON to `destination`, or the summary to stderr if that is "-". If the file cannot be
/// written, it says why and prints the summary instead.
void deliver(const RunReport& report, const std::string& destination);

}  // namespace tutti
