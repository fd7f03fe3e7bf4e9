#include <algorithm>

#include "schedule/builder.hpp"
#include "schedule/dependencies.hpp"
#include "schedule/tournament.hpp"
#include "unit_test.hpp"

namespace tutti {
namespace {

bool awaits(const Schedule& schedule, int later, int earlier) {
  return std::ranges::count(find_dependencies(schedule).successors_of(earlier), later) == 1;
}

void a_strided_slice_takes_runs_of_cells(void**) {
  const Slice slice = Slice{Buffer::output, 1, 12}.strided(1, 5, 2, 4);
  const std::array expected = {2, 3, 6, 7, 10};
  for (int nth = 0; nth < slice.count; ++nth) {
    assert_int_equal(slice.index(nth), expected.at(static_cast<std::size_t>(nth)));
  }
  assert_false(slice.is_adjacent());
  assert_true(slice.strided(0, 2, 2, 4).is_adjacent());
}

void a_team_wraps_round(void**) {
  const Subgroup subgroup{{4, 7, 9}, 0};
  assert_int_equal(subgroup.rank(subgroup.behind(1)), 9);
  assert_int_equal(subgroup.ahead(7), 1);
}

void a_tournament_has_each_pair_meet_once_in_the_fewest_rounds(void**) {
  for (int ranks = 2; ranks <= 33; ++ranks) {
    const Tournament tournament{ranks};
    assert_int_equal(tournament.round_count(), ranks - 1 + ranks % 2);
    for (int rank = 0; rank < ranks; ++rank) {
      for (int other = 0; other < rank; ++other) {
        const int round = tournament.round_of(rank, other);
        assert_in_range(round, 0, tournament.round_count() - 1);
        assert_int_equal(tournament.partner_of(rank, round), other);
        assert_int_equal(tournament.partner_of(other, round), rank);
      }
    }
  }
}

void scratch_mirrors_the_users_cell_even_at_second_hand(void**) {
  Builder b{Collective::alltoallv, 4, 0};
  const Slice first = b.scratch_like(b.output().part(2, 2), 2);
  b.scratch_like(first.cell(3));
  const Schedule schedule = std::move(b).finish();
  assert_int_equal(schedule.scratch.size(), 5);
  assert_true(schedule.scratch[4].buffer == Buffer::output && schedule.scratch[4].cell == 3);
}

void only_steps_that_conflict_wait(void**) {
  Builder b{Collective::allgather, 3, 0};
  b.receive({1}, b.output().cell(1));
  b.receive({2}, b.output().cell(2));
  b.send(2, b.output().cell(1));
  b.send(1, b.output().cell(1));
  b.receive({1}, b.output().cell(1));
  const Schedule schedule = std::move(b).finish();
  assert_true(awaits(schedule, 2, 0) && awaits(schedule, 4, 2) && awaits(schedule, 4, 3));
  assert_false(awaits(schedule, 1, 0) || awaits(schedule, 2, 1) || awaits(schedule, 3, 2));
}

void a_fence_holds_back_sends_but_not_receives(void**) {
  Builder b{Collective::barrier, 2, 0};
  b.receive({1});
  b.fence();
  b.receive({1});
  b.send(1);
  const Schedule schedule = std::move(b).finish();
  assert_true(awaits(schedule, 1, 0) && awaits(schedule, 3, 1));
  assert_int_equal(find_dependencies(schedule).awaited_count[2], 0);
}

void lowering_changes_only_remote_messages(void**) {
  Builder b{Collective::allreduce, 3, 0};
  b.publish(b.everyone(), b.input());
  b.receive_reduce(published_by(b.everyone(), 1), Side::right, b.input(), b.output());
  b.receive_reduce(published_by(b.everyone(), 2), Side::left, b.output(), b.output());
  const Schedule schedule = lowered(std::move(b).finish(), [](int rank) { return rank == 2; });
  using enum Action;
  assert_true(std::ranges::equal(schedule.steps,
                                 std::array{send, publish, receive_reduce, receive, reduce}, {},
                                 &Step::action));
  assert_true(schedule.audiences.at(static_cast<std::size_t>(schedule.steps[1].peer)) ==
              std::vector{1});
  assert_true(schedule.steps[4].left == schedule.steps[3].out);
}

void in_place_is_refused_where_input_would_be_lost(void**) {
  const auto exchange = [](bool sends_first) {
    Builder b{Collective::alltoall, 2, 0};
    b.copy(b.input().cell(0), b.output().cell(0));
    for (const bool sends : {sends_first, !sends_first}) {
      sends ? b.send(1, b.input().cell(1)) : b.receive({1}, b.output().cell(1));
    }
    return std::move(b).finish();
  };
  Schedule safe = exchange(true);
  assert_true(run_in_place(safe));
  assert_int_equal(safe.steps.size(), 2);
  assert_true(safe.steps[0].left.buffer == Buffer::output);
  Schedule unsafe = exchange(false);
  assert_false(run_in_place(unsafe));
  assert_true(unsafe.steps[2].left.buffer == Buffer::input);
}

}  // namespace
}  // namespace tutti

int main() {
  using namespace tutti;
  const CMUnitTest tests[] = {
      cmocka_unit_test(a_strided_slice_takes_runs_of_cells),
      cmocka_unit_test(a_team_wraps_round),
      cmocka_unit_test(a_tournament_has_each_pair_meet_once_in_the_fewest_rounds),
      cmocka_unit_test(scratch_mirrors_the_users_cell_even_at_second_hand),
      cmocka_unit_test(only_steps_that_conflict_wait),
      cmocka_unit_test(a_fence_holds_back_sends_but_not_receives),
      cmocka_unit_test(lowering_changes_only_remote_messages),
      cmocka_unit_test(in_place_is_refused_where_input_would_be_lost),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
