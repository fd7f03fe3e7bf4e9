// What a rank may do by itself, and the other ranks must not notice.
#include "player.hpp"

namespace tutti::test {

void Player::misbehave(Team& team) {
  if (has_quirk()) {
    FakeHandles& handles = process_.native.handles();
    handles.free_type(handles.copy_type(word_type));
  }
  if (has_quirk(3)) {
    // A call that is bound and then refused may push another out of the cache.
    Performance{{.collective = Collective::barrier, .words = dice_.below(9U)}, team}.bind();
  }
  if (has_quirk(10)) {
    const auto refuse = [] { return 1; };
    team.run_unknown(Collective::bcast, NativeCall::to(refuse));
  }
  if (SharedMemory* memory = process_.context->shared_memory(); has_quirk(3) && memory != nullptr) {
    press_for_slots(memory->slots());
  }
  if (has_quirk()) {
    // The longer ones make the others read this rank's log, and ask for it.
    scheduler_.sleep(dice_.one_in(8) ? dice_.any_of({30'000'000, 1'200'000'000})
                                     : scenario_.tick_nanoseconds * dice_.below(40));
  }
  if (has_quirk(2)) {
    process_.system.plan_leap(std::int64_t{1} << (10 + dice_.below(35)));
  }
  if (has_quirk(3)) {
    process_.context->engine().attend();
  }
}

Exercise Player::own_version_of(const Step& step) {
  Exercise exercise = step.exercise;
  const Collective collective = exercise.collective;
  if (exercise.type == word_type && has_quirk()) {
    exercise.type = reduces(collective) ? alias_type : dice_.any_of({alias_type, padded_type});
  }
  exercise.has_own_type = exercise.type != float_type && has_quirk();

  // Room for a block that is not sent needs its sender's log, which a rank on another host can only
  // give from a hook while it is in the native MPI.
  const bool can_hear_of_empty_blocks = scenario_.is_all_shared() || scenario_.has_hook;
  const bool can_follow_root =
      follows_root(collective) && exercise.form == CallForm::blocking && scenario_.is_all_shared();
  const bool may_offer_room =
      is_neighbourhood(collective) ||
      (step.late_rank == Step::nobody && !exercise.is_in_place &&
       (can_follow_root || (lacks_common_size(collective) && can_hear_of_empty_blocks)));
  if (may_offer_room && has_quirk()) {
    exercise.spare_words = dice_.any_of({1, 50});
  }
  return exercise;
}

}  // namespace tutti::test
