// The tuning table: what a machine's links cost, and which algorithm to use where.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "algorithms/cost.hpp"
#include "select/settings.hpp"

namespace tutti {

inline constexpr int table_format_version = 1;
inline constexpr std::size_t largest_table_bytes = 1 << 20;

/// What carries the messages that shared memory does not.
enum class WireKind : std::uint8_t { none, fabric, mpi };
inline constexpr auto wire_names = std::to_array<std::string_view>({"shared", "fabric", "mpi"});

constexpr std::size_t eager_bytes_of(WireKind wire) {
  return wire == WireKind::mpi ? native_eager_bytes : fabric_eager_bytes;
}

std::string_view name_of(WireKind wire);
WireKind parse_wire(std::string_view name);
std::string_view name_of(Link link);
Link parse_link(std::string_view name);

/// The kinds of reduction that a rule can tell apart. Calls that reduce nothing are `other`.
enum class OpKind : std::uint8_t { float_sum, integer_sum, min_max, user, other };

std::string_view name_of(OpKind kind);
OpKind parse_op_kind(std::string_view name);
OpKind op_kind_of(const Problem& problem);
/// Gives a problem that reduces a typical op of that kind, and the order that it demands.
void set_op(Problem& problem, OpKind kind);

/// Whether a call's size can steer the choice. For the others `Problem::bytes` is 0.
constexpr bool is_sized(Collective collective) {
  return collective != Collective::barrier && !lacks_common_size(collective);
}

/// Both ends are included.
struct Range {
  static constexpr std::uint64_t unbounded = std::numeric_limits<std::uint64_t>::max();

  std::uint64_t least = 0;
  std::uint64_t most = unbounded;

  [[nodiscard]] bool holds(std::uint64_t value) const { return least <= value && value <= most; }
  friend bool operator==(const Range&, const Range&) = default;
};

/// The calls, of any size, that a rule or a measurement is about.
struct Scope {
  Collective collective = Collective::allreduce;
  Range hosts;
  Range ranks_per_host;
  std::optional<WireKind> wire;  ///< `none` where shared memory carries everything.
  std::optional<OpKind> op;

  [[nodiscard]] bool covers(const Problem& problem, WireKind used_wire) const;
  friend bool operator==(const Scope&, const Scope&) = default;
};

struct Rule {
  Scope scope;
  Range bytes;
  Pick pick;
  int line = 0;  ///< In the file that it was read from.
};

/// The times of the algorithms that were raced at one size. They steer no choice.
struct Measurement {
  struct Time {
    std::string algorithm;  ///< With its parameters, as `format_pick` writes it.
    double seconds = 0;
  };
  Scope scope;
  std::uint64_t bytes = 0;
  std::vector<Time> times;  ///< Fastest first.
};

/// The one-way time of a message.
struct Point {
  std::uint64_t bytes = 0;
  double seconds = 0;
};

struct LinkEntry {
  Link kind = Link::cache;
  std::optional<WireKind> wire;  ///< For the network only. None: any.
  LinkModel model;
  std::vector<Point> points;  ///< What `model` was fitted to, if it was measured.
  double fit_error = 0;       ///< The median relative error at those points.
  bool is_built_in = false;
};

struct Table {
  /// Where it was measured. Any of it may be empty or 0.
  struct Origin {
    std::string processor;
    std::string host_mpi;
    int hosts = 0;
    int ranks = 0;
    double model_error = 0;  ///< The model's median relative error over `measurements`.
  };
  /// In seconds.
  struct Costs {
    double reduce_per_byte = 0;
    double repack_per_byte = 0;
    double encode_per_byte = 0;
    double barrier = 0;  ///< Over the whole job that was measured.
    double yield = 0;    ///< The wait for a rank that has to get a processor first.
  };
  /// A rank can start `ports` messages in a step, and each arrives `latency` steps later.
  struct Postal {
    int ports = 1;
    int latency = 1;
  };

  Origin origin;
  /// The libfabric provider that gave right results here and beat the native MPI's messages, if
  /// any.
  std::string provider;
  Costs costs;
  Postal postal;
  std::vector<LinkEntry> links;  ///< The table's own, then built-in ones for the kinds it lacks.
  std::vector<Rule> rules;       ///< The first that matches a call and can serve it decides.
  std::vector<Measurement> measurements;
  bool is_built_in = false;  ///< Of one that a job has loaded.

  /// The entry for that wire, or else the first of that kind.
  [[nodiscard]] const LinkEntry& link(Link kind, WireKind wire) const;
  [[nodiscard]] Machine machine(WireKind wire) const;
};

std::string_view built_in_table_text();
const Table& built_in_table();

/// What `text` leaves out comes from the built-in table. Throws an InputError that starts with
/// "FILE_NAME:LINE: ".
Table parse_table(std::string_view text, const std::string& file_name);

/// Throws InputError, at once for what is too large or is no regular file.
std::string read_table_text(const std::string& path);
Table read_table(const std::string& path);

/// "table-openmpi-4.toml": the name under which a site or a user keeps the table for that MPI.
std::string table_name_for(std::string_view mpi_version);

/// The file that a job would use: `named` if it is not empty, else the user's or the site's under
/// `prefix` if one exists, in each place that for the MPI before table.toml. Empty for the built-in
/// table.
std::string table_path(const std::string& named, const std::string& prefix,
                       std::string_view mpi_version = {});

/// Commented TOML that `parse_table` reads back.
std::string format_table(const Table& table);

/// This host's kind of processor, as `Origin` records it.
std::string this_processor();
/// Adds a warning if the table in `path` was measured on another kind.
void check_origin(const Table& table, const std::string& path,
                  std::vector<std::string>& complaints);

}  // namespace tutti
