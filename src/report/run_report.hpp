#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "common/timed_network.hpp"
#include "report/display.hpp"
#include "report/frame.hpp"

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
  /// Whether Tutti has carried these calls' data between ranks.
  [[nodiscard]] bool is_served() const { return algorithm != "host" && algorithm != "copy"; }
  /// Calls that agree in this share a row.
  [[nodiscard]] auto treatment() const {
    return std::tie(collective, algorithm, parameters, transport, reason);
  }
};

/// A rank that others waited for.
struct LateRank {
  int rank = 0;
  std::string host;
  double seconds = 0;  ///< By which it computed longer than the median rank.
};

/// A place in the program that calls MPI. Its count and times are sums over the ranks.
struct CallSite {
  std::string call;
  std::vector<CodeFrame> frames;  ///< The innermost first.
  std::uint64_t count = 0;
  double seconds = 0;
  std::optional<double> waiting_seconds;  ///< None if it could not be told from the rest.
  std::optional<int> late_rank;  ///< That comes to it from computing longer than the others.
};

/// The time that some consecutive ranks have spent outside MPI.
struct Computing {
  int first_rank = 0;
  int ranks = 1;
  double mean_seconds = 0;
  double most_seconds = 0;
};

struct Interval {
  double low = 0;
  double high = 0;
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
  std::string user;
  std::optional<Interval> saved_interval;
  // Means over the ranks, as `collective_seconds` is.
  double point_to_point_seconds = 0;
  double other_mpi_seconds = 0;      ///< In constructors, windows and files.
  std::vector<CallSite> call_sites;  ///< Those that late ranks come to, and then the costliest.
  std::vector<Computing> computing;  ///< Empty in reports that did not measure it.

  /// Joins it to the row that differs only in sizes, count and seconds, if there is one.
  void add(const CallRow& row);
  /// Adds what other ranks have counted. Rows add up; so do `ranks`, which weigh the means and
  /// count as 1 if 0.
  void merge(const RunReport& other);

  [[nodiscard]] std::uint64_t calls_served() const;
  [[nodiscard]] std::uint64_t calls_passed() const;
  /// Those of `calls_served` that were on a communicator of one rank.
  [[nodiscard]] std::uint64_t calls_copied() const;
  /// Those whose calls the rows and the sites add up.
  [[nodiscard]] int ranks_counted() const { return is_partial || ranks < 1 ? 1 : ranks; }
  /// "faster", "slower", "no difference" or "unknown".
  [[nodiscard]] std::string_view verdict() const;
};

std::string to_json(const RunReport& report);
/// Throws InputError.
RunReport run_report_from_json(std::string_view text);

}  // namespace tutti
