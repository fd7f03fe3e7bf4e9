// What a job's races come to: the time saved, and a table.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "runtime/tune/race.hpp"
#include "select/table.hpp"

namespace tutti {

/// Any thread may call.
class Findings {
 public:
  struct Totals {
    Gain gain;
    double forgone_seconds = 0;  ///< What a table of those rules would have saved on top.
    std::vector<Rule> rules;     ///< For the calls that another than their decision runs fastest.
  };
  struct Entry {
    std::shared_ptr<const Race> race;
    std::optional<Rule> rule;  ///< But for its pick. None if no rule can name the race's calls.
  };
  using Ticket = std::list<Entry>::iterator;

  /// The race counts from now on.
  Ticket follow(Entry entry);
  /// By its team's thread, once it is over.
  void close(Ticket ticket);
  /// Only while no team makes a call.
  Totals totals();

 private:
  static void add(const Entry& entry, Totals& totals);

  std::mutex mutex_;
  std::list<Entry> open_;
  Totals of_closed_;
};

/// Merges the rules into the table in `path`, or makes one. Throws InputError, and then leaves the
/// file as it was.
void learn(const std::string& path, const std::vector<Rule>& rules, const Table::Origin& origin);

}  // namespace tutti
