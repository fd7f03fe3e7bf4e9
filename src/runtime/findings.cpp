#include "runtime/findings.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "common/text.hpp"
#include "report/files.hpp"

namespace tutti {

void Findings::add(const Contest& contest) {
  if (const std::optional<double> saved = contest.saved_seconds()) {
    saved_seconds = saved_seconds.value_or(0) + *saved;
  }
  forgone_seconds += contest.forgone_seconds();
  if (const std::optional<Rule> rule = contest.rule()) {
    std::erase_if(rules, [&](const Rule& other) {
      return other.scope == rule->scope && other.bytes == rule->bytes;
    });
    rules.push_back(*rule);
  }
}

Table with_rules(Table table, const std::vector<Rule>& rules) {
  std::erase_if(table.rules, [&](const Rule& old) {
    return std::ranges::any_of(rules, [&](const Rule& rule) {
      return rule.scope == old.scope && rule.bytes.holds(old.bytes.least) &&
             rule.bytes.holds(old.bytes.most);
    });
  });
  table.rules.insert(table.rules.begin(), rules.begin(), rules.end());
  return table;
}

void learn(const std::string& path, const std::vector<Rule>& rules, const Table::Origin& origin) {
  std::error_code ignored;
  Table table = std::filesystem::exists(path, ignored) ? read_table(path) : built_in_table();
  if (table.origin.host_mpi.empty()) {
    table.origin = origin;
  } else if (table_name_for(table.origin.host_mpi) != table_name_for(origin.host_mpi)) {
    throw InputError{fmt::format("{} is for {}, not for {}; name another file", path,
                                 table.origin.host_mpi, origin.host_mpi)};
  }
  write_file(path, format_table(with_rules(std::move(table), rules)));
}

}  // namespace tutti
