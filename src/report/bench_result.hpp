// What `tutti-bench --json` writes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/statistics.hpp"

namespace tutti {

/// One benchmark at one size.
struct BenchRow {
  std::string benchmark;  ///< A collective, "latency" or "bandwidth".
  std::string datatype;
  std::uint64_t bytes = 0;
  std::string forced;     ///< The algorithm that a sweep asked for; empty for Tutti's own choice.
  std::string algorithm;  ///< The one that ran.
  std::string parameters;
  std::uint64_t calls = 0;  ///< 0 if the forced algorithm cannot serve; then there is no time.
  std::uint64_t calls_served = 0;
  double seconds = 0;       ///< Of a call or a message.
  double host_seconds = 0;  ///< 0 unless it was compared; then there is no speed-up.
  Quartiles speedup;
  std::optional<bool> is_right;  ///< None if the results were not checked.

  [[nodiscard]] bool is_compared() const { return host_seconds > 0; }
};

struct BenchResult {
  std::string host_mpi;
  int ranks = 0;
  int hosts = 0;
  bool is_fresh = false;
  bool is_in_place = false;
  bool is_strided = false;
  std::string timing;  ///< "one by one" or "back to back"; empty if it went by the collective.
  std::vector<BenchRow> rows;
};

std::string to_json(const BenchResult& result);
/// Throws InputError.
BenchResult bench_result_from_json(std::string_view text);

/// "2 ranks on 1 host, Open MPI v4.1.4; fresh buffers".
std::string describe_conditions(const BenchResult& result);

/// The rows with Tutti's own choice, summed up.
struct SpeedupSummary {
  double geometric_mean = 0;
  double worst = 0;
  std::uint64_t worst_bytes = 0;
  std::uint64_t calls = 0;
  std::uint64_t calls_served = 0;

  [[nodiscard]] bool is_compared() const { return geometric_mean > 0; }
};

SpeedupSummary speedups_of(const std::vector<BenchRow>& rows);

/// The summary and, after a sweep, how near the choice came to the best, as sentences. `rows` are
/// of one benchmark and datatype.
std::vector<std::string> conclusions_of(const std::vector<BenchRow>& rows);

}  // namespace tutti
