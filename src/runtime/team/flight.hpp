#pragma once

#include "runtime/team/team.hpp"

namespace tutti {

/// A non-blocking or persistent call. It keeps all that it needs but its team, as the program may
/// go on to other calls, and free the types. It serves one call after another:
///
///   bind, open, then for each start: start, test or wait until it is over, finish
///
/// All after `open` may come from any thread, and touch nothing that the team's own thread changes.
class Flight {
 public:
  /// As `Team::bind`. The team outlives the call.
  [[gnu::always_inline]] BoundCall* bind(Team& team, const Arguments& arguments) {
    assert(is_over() && arguments.form != CallForm::blocking);
    team_ = &team;
    return team.bind(arguments, bound_) ? &bound_ : nullptr;
  }
  /// Counts the call. A persistent one is counted here alone, as ranks may start several in any
  /// order. False if all ranks leave it to the native MPI: the caller then makes it there, and
  /// calls `finish` once it is complete if it `is_timed`.
  bool open();
  [[nodiscard]] bool is_timed() const { return lap_.has_value(); }

  /// It waits for no other rank.
  void start();
  [[nodiscard]] bool is_over() const { return request_.is_over(); }
  bool test() {
    claim_time();
    return engine().test(&request_);
  }
  /// Moves the call until the condition holds, which it asks in every round.
  template <typename Condition>
  void wait_until(Condition is_met) {
    claim_time();
    engine().wait_until(is_met, &request_);
  }
  /// Once the program sees that it is over.
  Outcome finish();

  [[nodiscard]] const BoundCall& bound() const { return bound_; }
  /// After a call whose `BoundCall` the caller has changed, so that the next does not build on it.
  void unbind() { bound_.prepared.reset(); }
  /// Whether only a thread that may call the native MPI can move it.
  [[nodiscard]] bool needs_native() const { return engine().needs_native(request_); }

 private:
  [[nodiscard]] Engine& engine() const { return team_->context().engine(); }
  void count_in_report() const;
  /// Has a report count the program's current MPI call towards this collective.
  void claim_time() const {
    if (RowCounter* row = bound_.decision().counter) {
      current_call.row = row;
    }
  }

  Team* team_ = nullptr;
  BoundCall bound_;
  Channel channel_;
  Request request_;
  /// A race times it from its start until the program sees it complete. What the program computes
  /// meanwhile counts for all entrants alike, so a call that it hides gains nothing.
  std::optional<Race::Lap> lap_;
  std::int64_t lap_start_ = 0;
};

}  // namespace tutti
