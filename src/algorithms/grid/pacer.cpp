#include "algorithms/grid/pacer.hpp"

#include <algorithm>

#include "algorithms/flat/postal_plan.hpp"

namespace tutti {
namespace {

/// Bounds a schedule's size. It allows a barrier at every step of a direct exchange on 16x16.
constexpr long most_barrier_rounds = 8192;
constexpr long usual_most_barriers = 128;

long barrier_rounds(const Lattice& lattice, long steps, int interval) {
  return interval == 0 ? 0 : (steps - 1) / interval * log_rounding_up(lattice.node_count());
}

}  // namespace

int barrier_interval(const Lattice& lattice, const Parameters& parameters) {
  return lattice.is_physical() ? parameters.get(Key::barriers) : 0;
}

Refusal refuse_too_many_barriers(const Lattice& lattice, long steps, int interval) {
  return barrier_rounds(lattice, steps, interval) > most_barrier_rounds
             ? "has too many steps for a barrier that often"
             : Refusal{};
}

int usual_barrier_interval(long steps) {
  return static_cast<int>(
      std::min(divide_rounding_up(steps, usual_most_barriers), barriers_parameter.most));
}

Cost barriers_cost(const Lattice& lattice, long steps, int interval) {
  const auto rounds = static_cast<double>(barrier_rounds(lattice, steps, interval));
  Cost cost;
  cost.over(Link::network) = {.rounds = rounds, .messages = rounds};
  return cost;
}

Pacer::Pacer(Builder& builder, const Seat& seat, int interval)
    : builder_(builder),
      lane_(seat.lane_subgroup()),
      plan_(lane_.size(), 1, 1),
      interval_(interval) {}

void Pacer::go_to(long step) {
  while (step_ < step) {
    const long stop = interval_ == 0 ? step : std::min(step, round_up<long>(step_ + 1, interval_));
    builder_.next_round(static_cast<int>(stop - step_));
    step_ = stop;
    if (interval_ != 0 && stop != 0 && stop % interval_ == 0) {
      postal_barrier(builder_, lane_, plan_);
    }
  }
}

}  // namespace tutti
