#include "runtime/findings.hpp"

#include "report/files.hpp"
#include "select/table_merge.hpp"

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

void learn(const std::string& path, const std::vector<Rule>& rules, const Table::Origin& origin) {
  write_file(path, format_table(merged(table_to_extend(path, origin.host_mpi),
                                       {.origin = origin, .rules = rules})));
}

}  // namespace tutti
