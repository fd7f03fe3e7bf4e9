#include "simulate/bounds.hpp"

#include <algorithm>
#include <queue>

namespace tutti::simulate {
namespace {

/// The blocks of an all-to-all that cross each channel of the narrowest middle cut.
double cut_volume(const Grid& grid) {
  double most = 0;
  for (const int extent : grid.extents) {
    const int lines = node_count(grid) / extent;
    const int near = extent / 2;
    const int channels_a_line = grid.kind == Grid::Kind::torus && extent > 2 ? 2 : 1;
    most = std::max(most, 1.0 * lines * near * (extent - near) / channels_a_line);
  }
  return most;
}

/// Encoding beats the bound for an op that is a black box. Integers are taken to span half of their
/// bits, as in the model.
double allreduce_volume(const Problem& problem, Switch kind) {
  const double p = problem.rank_count();
  const auto is = [&](Op op) {
    return problem.order == Order::any && problem.operation && problem.operation->op == op;
  };
  if (is(Op::sum)) {
    return 0.5;
  }
  return kind == Switch::computing || is(Op::max) || is(Op::min) ? 1 : 2 * (p - 1) / p;
}

/// Every host that has the news passes it on, as often as it can.
double flood_seconds(int hosts, double start_up, double gap) {
  std::priority_queue<double, std::vector<double>, std::greater<>> next_sends;
  next_sends.push(0);
  double arrival = 0;
  for (int informed = 1; informed < hosts; ++informed) {
    const double sent = next_sends.top();
    next_sends.pop();
    arrival = sent + start_up;
    next_sends.push(sent + gap);
    next_sends.push(arrival);
  }
  return arrival;
}

}  // namespace

double least_volume(const Problem& problem, Switch kind) {
  const Collective collective = problem.collective;
  if (collective == Collective::allreduce) {
    return allreduce_volume(problem, kind);
  }
  if (is_vector(collective)) {
    return 1;
  }
  const bool is_exchange = sends_to_each(collective) && receives_from_each(collective);
  return std::max<double>(problem.rank_count() - 1,
                          is_exchange ? cut_volume(problem.layout->grid()) : 0);
}

double least_seconds(const Problem& problem, const Timing& timing, Switch kind) {
  const double start_up = timing.least_start_up();
  const double bytes = least_volume(problem, kind) * static_cast<double>(problem.bytes);
  const double gap = kind == Switch::computing ? 0 : timing.gap();
  return std::max(start_up + bytes * timing.tw(),
                  flood_seconds(problem.rank_count(), start_up, gap));
}

}  // namespace tutti::simulate
