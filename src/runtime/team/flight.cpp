#include "runtime/team/flight.hpp"

#include <cassert>

namespace tutti {

bool Flight::open() {
  lap_.reset();
  team_->count(bound_, lap_);
  if (lap_) {
    lap_start_ = team_->context().now_nanoseconds();
  }
  const bool is_served = !bound_.decision().is_native();
  if (is_served && bound_.prepared->demand.form == CallForm::persistent) {
    channel_ = team_->branch(Team::Branch::persistent_call);
  } else {
    channel_.become(team_->channel());
  }
  if (!is_served) {
    count_in_report();
    // The request only logs the call.
    request_.assign(bound_, channel_);
    engine().start(request_);
    assert(is_over());
  }
  return is_served;
}

void Flight::count_in_report() const {
  if (RowCounter* row = bound_.decision().counter) {
    current_call.note(*row, bound_.call.bytes);
  }
}

void Flight::start() {
  Context& context = team_->context();
  count_in_report();
  if (bound_.prepared->demand.form == CallForm::persistent) {
    channel_.advance(0);
  }
  request_.assign(bound_, channel_);
  engine().start(request_);
  context.count_served();
}

Outcome Flight::finish() {
  assert(is_over());
  claim_time();
  if (lap_) [[unlikely]] {
    bound_.prepared->race->record(*lap_, lap_start_, team_->context().now_nanoseconds());
    lap_.reset();
  }
  return team_->outcome_of(request_, bound_.call.collective);
}

}  // namespace tutti
