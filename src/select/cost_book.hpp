#pragma once

#include <map>
#include <tuple>

#include "algorithms/catalogue.hpp"

namespace tutti {

/// Remembers the entries' costs on one layout. They count cells, so one serves every size, and in a
/// large job they take far longer to work out than all the rest of a choice. It is for one thread
/// at a time.
class CostBook {
 public:
  const Cost& cost_of(const Algorithm& algorithm, const Problem& problem,
                      const Parameters& parameters) {
    const auto [op, element] = problem.operation.value_or(Operation{});
    const Subject subject{
        &algorithm, problem.layout, parameters, problem.order, problem.operation.has_value(),
        op,         element};
    const auto known = costs_.find(subject);
    return known != costs_.end()
               ? known->second
               : costs_.emplace(subject, algorithm.cost(problem, parameters)).first->second;
  }

 private:
  using Subject = std::tuple<const Algorithm*, const Layout*, Parameters, Order, bool, Op, Element>;

  std::map<Subject, Cost> costs_;
};

}  // namespace tutti
