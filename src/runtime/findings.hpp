// What a job's contests come to: the time saved, and a table.
#pragma once

#include <memory>
#include <span>

#include "runtime/contest.hpp"

namespace tutti {

struct Findings {
  std::optional<double> saved_seconds;
  double forgone_seconds = 0;
  std::vector<Rule> rules;

  void add(const Contest& contest);
};

/// Merges the rules into the table in `path`, or makes one. Throws InputError, and then leaves the
/// file as it was.
void learn(const std::string& path, const std::vector<Rule>& rules, const Table::Origin& origin);

}  // namespace tutti
