#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/timed_network.hpp"
#include "report/display.hpp"
#include "report/files.hpp"

namespace tutti {

/// Calls that were treated alike.
struct CallRow {
  std::string collective;  ///< MPI's name in lower case, such as "iallreduce".
  std::string algorithm;   ///< "host" if they were passed on, "copy" on a communicator of one rank.
  std::string parameters;
  std::string transport;
  std::string reason;
  std::uint64_t min_bytes = 0;
  std::uint64_t max_bytes = 0;  ///< 0 too for calls that were passed on unseen.
  std::uint64_t count = 0;
  double seconds = 0;

  [[nodiscard]] bool has_sizes() const;
};

/// A rank that others waited for.
struct LateRank {
  int rank = 0;
  std::string host;
  double seconds = 0;
};

struct RunReport {
  std::string host_mpi;
  int ranks = 0;
  int hosts = 0;
  std::vector<std::string> notes;  ///< Complaints and fall-backs, each once.
  std::vector<CallRow> calls;

  std::string program;
  std::string date;     ///< When it was written, in UTC.
  std::string version;  ///< Tutti's.
  std::string table;    ///< Its file, or "built-in".
  // Means over the ranks.
  double job_seconds = 0;
  double collective_seconds = 0;
  std::optional<double> saved_seconds;  ///< Negative for a loss; none if nothing was raced.
  double waiting_seconds = 0;           ///< For late ranks; part of `collective_seconds`.
  bool is_partial = false;              ///< Rank 0's view of a job that has not ended.
  std::vector<LateRank> late_ranks;     ///< Worst first.
  std::optional<TimedNetwork> network;  ///< None on one host, or if a table describes it.
  std::uint64_t spared_bytes = 0;       ///< Of zeros, which no rank had to send.

  /// Joins it to the row that differs only in sizes, count and seconds, if there is one.
  void add(const CallRow& row);
  /// Adds other ranks' report. Rows, and the seconds of one late rank, add up; so do `ranks`, which
  /// weigh the means and count as 1 if 0.
  void merge(const RunReport& other);

  [[nodiscard]] std::uint64_t calls_served() const;
  [[nodiscard]] std::uint64_t calls_passed() const;
  /// Those of `calls_served` that were on a communicator of one rank.
  [[nodiscard]] std::uint64_t calls_copied() const;
};

std::string to_json(const RunReport& report);
/// Throws InputError.
RunReport run_report_from_json(std::string_view text);
/// "4 ranks on 2 hosts, Open MPI 4.1.4".
std::string describe_job(int ranks, int hosts, std::string_view host_mpi);
/// "heat, 4 ranks on 2 hosts, Open MPI 4.1.4".
std::string describe_job(const RunReport& report);
/// What `saved_seconds` is of the time that the job would have taken without Tutti: "8.2%".
std::string share_saved(const RunReport& report);
/// A sentence for each of the measured figures and the spared bytes that the report has.
std::vector<std::string> describe_network(const RunReport& report);
inline constexpr std::string_view partial_report_note =
    "the job had not ended; this is rank 0's view of it so far";
/// The rows that took the most time come first.
TextTable table_of(const RunReport& report);
/// For a terminal.
std::string summary_of(const RunReport& report);

/// Writes the JSON to the `expanded_name` of `destination`, or the summary to stderr if that is
/// "-". If the file cannot be written, it says why and prints the summary instead. It fills in
/// `program`, `date` and `version` if they are empty, and keeps the worst few `late_ranks`. A
/// partial report goes only to a file, and fails silently: the final one will speak.
void deliver(RunReport report, const std::string& destination);

}  // namespace tutti
