#include <fmt/format.h>

#include <algorithm>

#include "common/text.hpp"
#include "select/table.hpp"

namespace tutti {
namespace {

std::string microseconds(double seconds) { return fmt::format("{:.5g}", seconds * 1e6); }
std::string nanoseconds(double seconds) { return fmt::format("{:.5g}", seconds * 1e9); }

/// A TOML string of printable ASCII: the rest could only be noise in a processor's or MPI's name.
std::string quoted(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter < ' ' || letter > '~'; }, ' ');
  return fmt::format("{:?}", text);
}

std::string format_counts(std::string_view key, const Range& range) {
  if (range == Range{}) {
    return {};
  }
  if (range.least == range.most) {
    return fmt::format("{} = {}\n", key, range.least);
  }
  return fmt::format("{} = \"{}..{}\"\n", key, range.least == 0 ? "" : fmt::to_string(range.least),
                     range.most == Range::unbounded ? "" : fmt::to_string(range.most));
}

std::string format_scope(const Scope& scope) {
  std::string text = fmt::format("collective = \"{}\"\n", name_of(scope.collective));
  text += format_counts("hosts", scope.hosts);
  text += format_counts("ranks_per_host", scope.ranks_per_host);
  if (scope.wire) {
    text += fmt::format("transport = \"{}\"\n", name_of(*scope.wire));
  }
  if (scope.op) {
    text += fmt::format("op = \"{}\"\n", name_of(*scope.op));
  }
  return text;
}

std::string format_origin(const Table& table) {
  const Table::Origin& origin = table.origin;
  std::string text =
      "\n# Where this table was measured. Another kind of processor draws a warning,\n"
      "# and under another MPI, or another major release of it, the rules are left out.\n";
  text += fmt::format("[machine]\nprocessor = {}\nmpi = {}\n", quoted(origin.processor),
                      quoted(origin.host_mpi));
  if (!table.provider.empty()) {
    text += fmt::format("provider = {}  # checked here, and faster than the MPI's own messages\n",
                        quoted(table.provider));
  }
  if (origin.hosts > 0) {
    text += fmt::format("hosts = {}\n", origin.hosts);
  }
  if (origin.ranks > 0) {
    text += fmt::format("ranks = {}\n", origin.ranks);
  }
  return text + fmt::format("model_error = {:.3g}  # median, against the measurements below\n",
                            origin.model_error);
}

std::string format_costs(const Table& table) {
  const Table::Costs& costs = table.costs;
  return fmt::format(R"(
[costs]
reduce_ns_per_byte = {}
repack_ns_per_byte = {}
encode_ns_per_byte = {}  # one pass of max-digits or packed-sum
barrier_us = {}
yield_us = {}  # the wait for a rank's turn, where ranks outnumber processors

# A rank can start `ports` messages in a step, and each arrives `latency` steps later.
[postal]
ports = {}
latency = {}
)",
                     nanoseconds(costs.reduce_per_byte), nanoseconds(costs.repack_per_byte),
                     nanoseconds(costs.encode_per_byte), microseconds(costs.barrier),
                     microseconds(costs.yield), table.postal.ports, table.postal.latency);
}

std::string format_link(const LinkEntry& link) {
  std::string text = fmt::format("[[link]]\nkind = \"{}\"\n", name_of(link.kind));
  if (link.wire) {
    text += fmt::format("transport = \"{}\"\n", name_of(*link.wire));
  }
  const std::vector<LinkModel::Line>& pieces = link.model.lines;
  text += fmt::format("gap_us = {}\n", microseconds(link.model.gap));
  if (pieces.size() == 1) {
    text += fmt::format("ts_us = {}\ntw_ns_per_byte = {}\n", microseconds(pieces[0].ts),
                        nanoseconds(pieces[0].tw));
  } else {
    text += "pieces = [  # one line does not fit; the last has the link's own tw\n";
    for (const LinkModel::Line& piece : pieces) {
      text +=
          fmt::format("  {{ from = \"{}\", ts_us = {}, tw_ns_per_byte = {} }},\n",
                      format_size(piece.from_bytes), microseconds(piece.ts), nanoseconds(piece.tw));
    }
    text += "]\n";
  }
  if (!link.points.empty()) {
    text += fmt::format("fit_error = {:.3g}  # median, at these one-way times\npoints = [\n",
                        link.fit_error);
    for (const Point& point : link.points) {
      text += fmt::format("  {{ size = \"{}\", us = {} }},\n", format_size(point.bytes),
                          microseconds(point.seconds));
    }
    text += "]\n";
  }
  return text + "\n";
}

std::string format_rule(const Rule& rule) {
  std::string text = "[[rule]]\n" + format_scope(rule.scope);
  if (rule.bytes.least > 0) {
    text += fmt::format("min_size = \"{}\"\n", format_size(rule.bytes.least));
  }
  if (rule.bytes.most != Range::unbounded) {
    text += fmt::format("max_size = \"{}\"\n", format_size(rule.bytes.most));
  }
  return text + fmt::format("algorithm = {}\n\n", quoted(format_pick(rule.pick)));
}

std::string format_measurement(const Measurement& measurement) {
  std::string text = fmt::format("[[measurement]]\n{}size = \"{}\"\n",
                                 format_scope(measurement.scope), format_size(measurement.bytes));
  for (const Measurement::Time& time : measurement.times) {
    text += fmt::format("us.{} = {}\n", quoted(time.algorithm), microseconds(time.seconds));
  }
  return text + "\n";
}

}  // namespace

std::string format_table(const Table& table) {
  std::string text = fmt::format(
      "# A tuning table for Tutti: set TUTTI_TABLE to this file. You may edit it, and\n"
      "# `tutti explain` shows what it then chooses. What you leave out has its built-in value.\n"
      "version = {}\n",
      table_format_version);
  text += format_origin(table);
  text += format_costs(table);
  text +=
      "\n# A message of m bytes takes ts + m tw. Each further message in flight costs the gap.\n";
  for (const LinkEntry& link : table.links) {
    text += link.is_built_in ? "" : format_link(link);
  }
  text +=
      "# The first rule that matches a call and can serve it decides; with none, the model does.\n"
      "# A key that is left out matches anything. \"host\" is the MPI library's own collective,\n"
      "# so a [[rule]] with only algorithm = \"host\" would prefer it everywhere.\n";
  for (const Rule& rule : table.rules) {
    text += format_rule(rule);
  }
  if (!table.measurements.empty()) {
    text += "# The races behind the rules, for `tutti explain` and `tutti report`.\n";
  }
  for (const Measurement& measurement : table.measurements) {
    text += format_measurement(measurement);
  }
  return text;
}

}  // namespace tutti
