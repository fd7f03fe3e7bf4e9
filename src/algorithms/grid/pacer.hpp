#pragma once

#include "algorithms/flat/postal_plan.hpp"
#include "algorithms/grid/lattice.hpp"

namespace tutti {

/// A barrier every this many steps, or 0 for none.
inline constexpr Parameter barriers_parameter{Key::barriers, 0, 1 << 16};

/// Barriers keep messages off each other's channels, so a logical lattice has none.
int barrier_interval(const Lattice& lattice, const Parameters& parameters);
Refusal refuse_too_many_barriers(const Lattice& lattice, long steps, int interval);
/// The interval that is worth comparing with no barriers.
int usual_barrier_interval(long steps);
Cost barriers_cost(const Lattice& lattice, long steps, int interval);

/// Takes a lane's ranks through the steps of a schedule, with barriers between them. Every rank
/// must reach the last step, even if it is idle by then.
class Pacer {
 public:
  Pacer(Builder& builder, const Seat& seat, int interval);

  /// Steps count from 0, and cannot go back.
  void go_to(long step);
  void begin_step() { go_to(step_ + 1); }

 private:
  Builder& builder_;
  Subgroup lane_;
  PostalPlan plan_;
  int interval_;
  long step_ = -1;
};

}  // namespace tutti
