#include "select/table_merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "common/text.hpp"

namespace tutti {
namespace {

bool is_shadowed(const Rule& old, const std::vector<Rule>& rules) {
  for (std::uint64_t bytes = old.bytes.least;;) {
    const auto rule = std::ranges::find_if(
        rules, [&](const Rule& any) { return any.scope == old.scope && any.bytes.holds(bytes); });
    if (rule == rules.end() || rule->bytes.most >= old.bytes.most) {
      return rule != rules.end();
    }
    bytes = rule->bytes.most + 1;
  }
}

template <typename Entry, typename IsReplaced>
void put_first(std::vector<Entry>& entries, const std::vector<Entry>& news,
               IsReplaced is_replaced) {
  std::erase_if(entries, is_replaced);
  entries.insert(entries.begin(), news.begin(), news.end());
}

}  // namespace

Table table_to_extend(const std::string& path, std::string_view mpi_version) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored) ||
      std::filesystem::file_size(path, ignored) == 0) {
    return built_in_table();
  }
  Table table = read_table(path);
  if (const std::string& its_mpi = table.origin.host_mpi;
      !its_mpi.empty() && table_name_for(its_mpi) != table_name_for(mpi_version)) {
    throw InputError{fmt::format("{} is for {}, not for {}", path, its_mpi, mpi_version)};
  }
  return table;
}

Table merged(Table table, const Table& news) {
  put_first(table.rules, news.rules, [&](const Rule& old) { return is_shadowed(old, news.rules); });
  put_first(table.measurements, news.measurements, [&](const Measurement& old) {
    return std::ranges::count(news.measurements, old.scope, &Measurement::scope) != 0;
  });
  std::vector<LinkEntry> links = news.links;
  std::erase_if(links, [](const LinkEntry& link) { return link.is_built_in; });
  const auto has_measured = [&](Link kind) {
    return std::ranges::count(links, kind, &LinkEntry::kind) != 0;
  };
  put_first(table.links, links, [&](const LinkEntry& old) { return has_measured(old.kind); });
  if (!links.empty() || table.origin.host_mpi.empty()) {
    table.origin = news.origin;
  }
  if (!links.empty()) {
    table.costs = news.costs;
  }
  // These describe the widest link that the table knows.
  if (has_measured(Link::network) ||
      (!links.empty() && table.link(Link::network, WireKind::mpi).is_built_in)) {
    table.postal = news.postal;
    table.provider = news.provider;
  }
  return table;
}

}  // namespace tutti
