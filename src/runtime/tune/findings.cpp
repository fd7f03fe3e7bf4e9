#include "runtime/tune/findings.hpp"

#include "report/files.hpp"
#include "runtime/floating_point.hpp"
#include "select/table_merge.hpp"

namespace tutti {

Findings::Ticket Findings::follow(Entry entry) {
  const std::lock_guard lock{mutex_};
  return open_.insert(open_.end(), std::move(entry));
}

void Findings::close(Ticket ticket) {
  const DefaultFloatingPoint environment;
  const std::lock_guard lock{mutex_};
  add(*ticket, of_closed_);
  open_.erase(ticket);
}

Findings::Totals Findings::totals() {
  const std::lock_guard lock{mutex_};
  Totals totals = of_closed_;
  for (const Entry& entry : open_) {
    add(entry, totals);
  }
  return totals;
}

void Findings::add(const Entry& entry, Totals& totals) {
  const Race& race = *entry.race;
  totals.gain.add_independent(race.gain());
  const Entrant& fastest = race.fastest();
  if (!entry.rule ||
      (fastest.way != Entrant::Way::native && fastest.way != Entrant::Way::other_algorithm)) {
    return;
  }
  totals.forgone_seconds += race.forgone_seconds();
  std::erase_if(totals.rules, [&](const Rule& other) {
    return other.scope == entry.rule->scope && other.bytes == entry.rule->bytes;
  });
  totals.rules.push_back({entry.rule->scope, entry.rule->bytes, fastest.pick});
}

void learn(const std::string& path, const std::vector<Rule>& rules, const Table::Origin& origin) {
  write_file(path, format_table(merged(table_to_extend(path, origin.host_mpi),
                                       {.origin = origin, .rules = rules})));
}

}  // namespace tutti
