#include <algorithm>

#include "select/table.hpp"
#include "select/toml_section.hpp"

namespace tutti {
namespace {

constexpr double microsecond = 1e-6;
constexpr double nanosecond = 1e-9;

/// toml++ recurses once for each part of a dotted key, so this bounds its stack.
constexpr std::size_t longest_line_bytes = 4096;

void check_version(const TomlValue& root) {
  for (const TomlValue& entry : root.entries()) {
    if (same_name(entry.key(), "version")) {
      if (const int version = entry.whole_number(1); version > table_format_version) {
        entry.fail(
            fmt::format("format version {} is newer than this Tutti, which reads up to {}; "
                        "upgrade Tutti or run its tutti-calibrate",
                        version, table_format_version));
      }
      return;
    }
  }
  root.fail(fmt::format("the format version is missing; start the table with `version = {}`",
                        table_format_version));
}

void read_origin(const TomlValue& value, Table& table) {
  Table::Origin& origin = table.origin;
  const TomlSection section{value,
                            {"processor", "mpi", "provider", "hosts", "ranks", "model_error"}};
  if (const TomlValue* processor = section.find("processor")) {
    origin.processor = processor->text();
  }
  if (const TomlValue* mpi = section.find("mpi")) {
    origin.host_mpi = mpi->text();
  }
  if (const TomlValue* provider = section.find("provider")) {
    table.provider = trimmed(provider->text());
  }
  if (const TomlValue* hosts = section.find("hosts")) {
    origin.hosts = hosts->whole_number(1);
  }
  if (const TomlValue* ranks = section.find("ranks")) {
    origin.ranks = ranks->whole_number(1);
  }
  section.read("model_error", 1, origin.model_error);
}

void read_costs(const TomlValue& value, Table::Costs& costs) {
  const TomlSection section{
      value,
      {"reduce_ns_per_byte", "repack_ns_per_byte", "encode_ns_per_byte", "barrier_us", "yield_us"}};
  section.read("reduce_ns_per_byte", nanosecond, costs.reduce_per_byte);
  section.read("repack_ns_per_byte", nanosecond, costs.repack_per_byte);
  section.read("encode_ns_per_byte", nanosecond, costs.encode_per_byte);
  section.read("barrier_us", microsecond, costs.barrier);
  section.read("yield_us", microsecond, costs.yield);
}

void read_postal(const TomlValue& value, Table::Postal& postal) {
  const TomlSection section{value, {"ports", "latency"}};
  if (const TomlValue* ports = section.find("ports")) {
    postal.ports = ports->whole_number(1);
  }
  if (const TomlValue* latency = section.find("latency")) {
    postal.latency = latency->whole_number(1);
  }
}

void read_line(const TomlSection& section, LinkModel::Line& piece) {
  section.read("ts_us", microsecond, piece.ts);
  if (const TomlValue* tw = section.find("tw_ns_per_byte")) {
    piece.tw = tw->number(1e-6) * nanosecond;
  }
}

LinkEntry read_link(const TomlValue& value, const Table* defaults) {
  const TomlSection section{
      value,
      {"kind", "transport", "ts_us", "tw_ns_per_byte", "gap_us", "pieces", "fit_error", "points"}};
  LinkEntry link{.kind = section.required("kind").parsed(parse_link),
                 .is_built_in = defaults == nullptr};
  if (const TomlValue* transport = section.find("transport")) {
    const WireKind wire = transport->parsed(parse_wire);
    if ((wire == WireKind::none) == (link.kind == Link::network)) {
      transport->fail("the network's transport is fabric or mpi, and the other links' is shared");
    }
    if (wire != WireKind::none) {
      link.wire = wire;
    }
  }
  std::vector<LinkModel::Line>& pieces = link.model.lines;
  if (defaults != nullptr) {
    link.model = defaults->link(link.kind, link.wire.value_or(WireKind::fabric)).model;
  }
  pieces.resize(1);
  read_line(section, pieces.front());
  section.read("gap_us", microsecond, link.model.gap);
  for (const TomlValue& item : section.items("pieces")) {
    const TomlSection keys{item, {"from", "ts_us", "tw_ns_per_byte"}};
    const std::uint64_t from_bytes = keys.required("from").parsed(parse_size);
    if (from_bytes < pieces.back().from_bytes) {
      item.fail("pieces must be in order of size");
    }
    if (from_bytes > pieces.back().from_bytes) {
      pieces.push_back({from_bytes, pieces.back().ts, pieces.back().tw});
    }
    read_line(keys, pieces.back());
  }
  section.read("fit_error", 1, link.fit_error);
  for (const TomlValue& item : section.items("points")) {
    const TomlSection keys{item, {"size", "us"}};
    link.points.push_back(
        {keys.required("size").parsed(parse_size), keys.required("us").number() * microsecond});
  }
  return link;
}

/// "4", "2..8", "2-8", "16.." or "..8".
Range parse_counts(std::string_view text) {
  const auto invalid = [&] {
    return InputError{
        fmt::format(R"({:?} is not a count or a range; write it as 4, "2..8" or "16..")", text)};
  };
  const auto end_of = [&](std::string_view part, std::uint64_t open) {
    const std::optional<double> count = parse_number(part);
    if (count && *count >= 1 && *count <= 1e9 && *count == std::floor(*count)) {
      return static_cast<std::uint64_t>(*count);
    }
    return trimmed(part).empty() && !trimmed(text).empty() ? open : throw invalid();
  };
  const std::string_view joint = text.find("..") == std::string_view::npos ? "-" : "..";
  const std::size_t at = text.find(joint, joint == "-" ? 1 : 0);
  const std::string_view last =
      at == std::string_view::npos ? text : text.substr(at + joint.size());
  const Range range{end_of(text.substr(0, at), 0), end_of(last, Range::unbounded)};
  return range.least <= range.most ? range : throw invalid();
}

/// One scope for each collective and kind of op that the section names.
std::vector<Scope> read_scopes(const TomlSection& section) {
  for (const char* key : {"collective", "op"}) {
    if (section.find(key) != nullptr && section.items(key).empty()) {
      section.required(key).fail(fmt::format("the list is empty; leave {} out to match all", key));
    }
  }
  Scope scope;
  if (const TomlValue* hosts = section.find("hosts")) {
    scope.hosts = hosts->parsed(parse_counts);
  }
  if (const TomlValue* ranks = section.find("ranks_per_host")) {
    scope.ranks_per_host = ranks->parsed(parse_counts);
  }
  if (const TomlValue* transport = section.find("transport")) {
    scope.wire = transport->parsed(parse_wire);
  }
  std::vector<Collective> collectives;
  for (const TomlValue& item : section.items("collective")) {
    collectives.push_back(item.parsed(parse_collective));
  }
  if (collectives.empty()) {
    collectives.assign(all_collectives.begin(), all_collectives.end());
  }
  std::vector<std::optional<OpKind>> ops;
  for (const TomlValue& item : section.items("op")) {
    ops.emplace_back(item.parsed(parse_op_kind));
  }
  ops.resize(std::max<std::size_t>(1, ops.size()));
  std::vector<Scope> scopes;
  for (const Collective collective : collectives) {
    for (const std::optional<OpKind>& op : ops) {
      scope.collective = collective;
      scope.op = op;
      scopes.push_back(scope);
    }
  }
  return scopes;
}

void read_rule(const TomlValue& value, std::vector<Rule>& rules) {
  const TomlSection section{value,
                            {"collective", "hosts", "ranks_per_host", "transport", "op", "min_size",
                             "max_size", "algorithm"}};
  Range bytes;
  if (const TomlValue* least = section.find("min_size")) {
    bytes.least = least->parsed(parse_size);
  }
  if (const TomlValue* most = section.find("max_size")) {
    bytes.most = most->parsed(parse_size);
    if (bytes.most < bytes.least) {
      most->fail("max_size is less than min_size, so no call would match");
    }
  }
  const bool names_collectives = section.find("collective") != nullptr;
  const std::vector<Scope> scopes = read_scopes(section);
  section.required("algorithm").parsed([&](std::string_view text) {
    // A rule for no collective in particular is for those that have its algorithm.
    const bool is_known = std::ranges::any_of(
        scopes, [&](const Scope& scope) { return has_algorithm(scope.collective, text); });
    for (const Scope& scope : scopes) {
      if (names_collectives || !is_known || has_algorithm(scope.collective, text)) {
        rules.push_back({scope, bytes, parse_pick(scope.collective, text), value.line()});
      }
    }
  });
}

Measurement read_measurement(const TomlValue& value) {
  const TomlSection section{
      value, {"collective", "hosts", "ranks_per_host", "transport", "op", "size", "us"}};
  Measurement measurement{.scope = read_scopes(section).front(),
                          .bytes = section.required("size").parsed(parse_size)};
  measurement.scope.collective = section.required("collective").parsed(parse_collective);
  for (const TomlValue& entry : section.required("us").entries()) {
    measurement.times.push_back({std::string{entry.key()}, entry.number() * microsecond});
  }
  std::ranges::stable_sort(measurement.times, {}, &Measurement::Time::seconds);
  return measurement;
}

toml::table parse_toml(std::string_view text, const std::string& file_name) {
  int line = 1;
  for (std::size_t start = 0; start < text.size(); ++line) {
    const std::size_t end = std::min(text.size(), text.find('\n', start));
    if (end - start > longest_line_bytes) {
      throw InputError{fmt::format("{}:{}: the line is longer than the limit of {}", file_name,
                                   line, format_size(longest_line_bytes))};
    }
    start = end + 1;
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw InputError{fmt::format("{}:{}: not valid TOML (names and sizes need quotes): {}",
                                 file_name, error.source().begin.line, error.description())};
  }
}

/// Without `defaults`, the table must be complete.
Table parse_over(const Table* defaults, std::string_view text, const std::string& file_name) {
  const toml::table document = parse_toml(text, file_name);
  const TomlValue root{document, "table", file_name};
  check_version(root);
  const TomlSection section{
      root, {"version", "machine", "costs", "postal", "link", "rule", "measurement"}};
  Table table;
  if (defaults != nullptr) {
    table.costs = defaults->costs;
    table.postal = defaults->postal;
  }
  for (const TomlValue& item : section.items("machine")) {
    read_origin(item, table);
  }
  for (const TomlValue& item : section.items("costs")) {
    read_costs(item, table.costs);
  }
  for (const TomlValue& item : section.items("postal")) {
    read_postal(item, table.postal);
  }
  for (const TomlValue& item : section.items("link")) {
    const LinkEntry link = read_link(item, defaults);
    if (std::ranges::any_of(table.links, [&](const LinkEntry& earlier) {
          return earlier.kind == link.kind && earlier.wire == link.wire;
        })) {
      item.fail(fmt::format("the {} link is given twice", name_of(link.kind)));
    }
    table.links.push_back(link);
  }
  if (defaults != nullptr) {
    const std::vector<LinkEntry> own = table.links;
    std::ranges::copy_if(defaults->links, std::back_inserter(table.links), [&](const auto& link) {
      return std::ranges::find(own, link.kind, &LinkEntry::kind) == own.end();
    });
  }
  for (const TomlValue& item : section.items("rule")) {
    read_rule(item, table.rules);
  }
  for (const TomlValue& item : section.items("measurement")) {
    table.measurements.push_back(read_measurement(item));
  }
  return table;
}

}  // namespace

const Table& built_in_table() {
  // Never destroyed: a program may make collective calls from its own exit handlers.
  static const Table& table =
      *new Table{parse_over(nullptr, built_in_table_text(), "built-in.toml")};
  return table;
}

Table parse_table(std::string_view text, const std::string& file_name) {
  return parse_over(&built_in_table(), text, file_name);
}

}  // namespace tutti
