#include "program_writer.hpp"

#include <algorithm>
#include <numeric>

#include "transport/shm/mailbox.hpp"

namespace tutti::test {
namespace {

using enum Collective;
using Kind = Step::Kind;

/// Even a message with a block of each rank is then sent eagerly.
constexpr std::size_t most_eager_words = 8;
constexpr std::size_t most_persistent_calls = 4;

class ProgramWriter {
 public:
  ProgramWriter(const Scenario& scenario, Dice& dice)
      : scenario_(scenario),
        dice_(dice),
        is_memory_tight_(scenario.free_pool_units ||
                         scenario.ring_descriptors < Mailbox::most_descriptors),
        team_count_(dice.one_in(3) ? Scenario::teams_per_thread : 1),
        forces_(dice.one_in(6)) {}

  Program write(std::size_t steps) {
    // A few kinds of call come again and again, as races need. Votes need one in which all meet.
    repertoire_.push_back(random_call(
        dice_.any_of({allreduce, allreduce, barrier, allgather, alltoall, reduce_scatter_block}),
        CallForm::blocking));
    for (int kinds = 1 + dice_.below(3); kinds > 0; --kinds) {
      using enum CallForm;
      const Collective collective = collective_at(dice_.below(names_per_form));
      const CallForm form = dice_.any_of({blocking, blocking, nonblocking, persistent});
      repertoire_.push_back(random_call(collective, form));
    }
    if (dice_.one_in(2)) {
      add_variant();
    }
    for (std::size_t team = 0; team < team_count_; ++team) {
      make_team(team);
    }
    while (program_.size() < steps) {
      if (const std::size_t team = dice_.below(team_count_); dice_.below(steps) == 0) {
        make_team(team);
      } else {
        write_step(team);
      }
    }
    complete(true);
    return std::move(program_);
  }

 private:
  struct TeamState {
    std::vector<int> members;
    std::uint32_t graph = 0;
  };

  std::size_t random_words() {
    if (dice_.one_in(is_memory_tight_ ? 1000 : 150)) {
      return 17'000;  // Long enough to be lent.
    }
    return dice_.one_in(12)
               ? 0
               : 1 + dice_.below(dice_.one_in(16) ? 1500U : dice_.any_of({8U, 8U, 80U}));
  }

  Exercise random_call(Collective collective, CallForm form) {
    Exercise call{.collective = collective,
                  .form = form,
                  .words = random_words(),
                  .root = is_rooted(collective) ? dice_.below(8) : 0,
                  .is_in_place = may_be_in_place(collective) && dice_.one_in(3)};
    if (reduces(collective)) {
      call.op = dice_.any_of({sum_op, sum_op, sum_op, max_op, commutative_op, ordered_op});
      const Handle other_type = call.op == sum_op || call.op == max_op ? float_type : padded_type;
      call.type = dice_.one_in(3) ? other_type : word_type;
    }
    return call;
  }

  /// The same call in another form, or at another size, is what a cache could take for it.
  void add_variant() {
    Exercise call = repertoire_[dice_.below(repertoire_.size())];
    if (dice_.one_in(2)) {
      call.form = static_cast<CallForm>((static_cast<int>(call.form) + 1 + dice_.below(2)) % 3);
    } else {
      call.words = dice_.one_in(3) ? 0 : random_words();
    }
    repertoire_.push_back(call);
  }

  void write_step(std::size_t team) {
    if (!in_flight_.empty() && dice_.one_in(4)) {
      complete(false);
    } else if (!idle_.empty() && dice_.one_in(4)) {
      start();
    } else if (dice_.one_in(80)) {
      program_.push_back({Kind::unknown_call, team, {barrier}});
    } else if (forces_ && dice_.one_in(25)) {
      dice_.one_in(3) ? force_native(team) : force_algorithm(team);
    } else {
      const Exercise& exercise = repertoire_[dice_.below(repertoire_.size())];
      call(team, exercise,
           !is_memory_tight_ && exercise.words <= most_eager_words && dice_.one_in(4));
    }
  }

  void make_team(std::size_t team) {
    std::vector<int> members(static_cast<std::size_t>(scenario_.rank_count()));
    std::iota(members.begin(), members.end(), 0);
    if (dice_.one_in(3)) {
      dice_.shuffle(members);
      members.resize(members.size() -
                     (members.size() > 2 || dice_.one_in(8) ? dice_.below(members.size()) / 2 : 0));
    }
    teams_.at(team) = {members, dice_.below(1000U)};
    program_.push_back({Kind::make_team, team, {.graph = teams_.at(team).graph}, members});
  }

  void call(std::size_t team, Exercise exercise, bool has_late_rank) {
    const auto size = static_cast<int>(teams_.at(team).members.size());
    if (exercise.form == CallForm::persistent && ++persistent_calls_ > most_persistent_calls) {
      return;
    }
    exercise.root =
        (exercise.root + (is_rooted(exercise.collective) && dice_.one_in(4) ? 1 : 0)) % size;
    exercise.salt = dice_.below(UINT32_MAX);
    exercise.graph = teams_.at(team).graph;
    if (exercise.form != CallForm::blocking) {
      (exercise.form == CallForm::persistent ? idle_ : in_flight_).push_back(program_.size());
    }
    program_.push_back({.team = team,
                        .exercise = exercise,
                        .late_rank = has_late_rank ? dice_.below(size) : Step::nobody});
  }

  /// Moves some of them, or all, to the result.
  std::vector<std::size_t> take_from(std::vector<std::size_t>& calls, bool takes_all) {
    dice_.shuffle(calls);
    const std::size_t kept = takes_all || dice_.one_in(2) ? 0 : dice_.below(calls.size());
    std::vector<std::size_t> taken{calls.begin() + static_cast<long>(kept), calls.end()};
    calls.resize(kept);
    return taken;
  }

  void start() {
    program_.push_back({.kind = Kind::start, .calls = take_from(idle_, false)});
    std::ranges::copy(program_.back().calls, std::back_inserter(in_flight_));
  }

  void complete(bool takes_all) {
    program_.push_back({.kind = Kind::complete, .calls = take_from(in_flight_, takes_all)});
    std::ranges::copy_if(program_.back().calls, std::back_inserter(idle_), [&](std::size_t step) {
      return program_[step].exercise.form == CallForm::persistent;
    });
  }

  void force_native(std::size_t team) {
    program_.push_back({.kind = Kind::force,
                        .team = team,
                        .exercise = repertoire_[dice_.below(repertoire_.size())],
                        .forced = Pick{}});
  }

  /// Only for a few calls that it is known to serve.
  void force_algorithm(std::size_t team) {
    std::vector<Place> places;
    for (const int rank : teams_.at(team).members) {
      places.push_back(scenario_.agreed.places[static_cast<std::size_t>(rank)]);
    }
    if (places.size() == 1) {
      return;
    }
    const Algorithm& algorithm = catalogue()[dice_.below(catalogue().size())];
    std::optional<Exercise> exercise =
        random_exercise(dice_.engine, algorithm, Layout{places}, scenario_.has_shared_memory, 7);
    if (!exercise ||
        (exercise->forced.parameters.get(Key::copies, 2) == 1 && !scenario_.can_read_peers)) {
      return;
    }
    program_.push_back({.kind = Kind::force,
                        .team = team,
                        .exercise = *exercise,
                        .forced = std::exchange(exercise->forced, {})});
    for (int calls = 1 + dice_.below(4); calls > 0; --calls) {
      exercise->form = static_cast<CallForm>(dice_.below(3));
      call(team, *exercise, false);
    }
    program_.push_back({Kind::force, team, *exercise});
  }

  const Scenario& scenario_;
  Dice& dice_;
  bool is_memory_tight_;  ///< A sender may then have to wait, under any MPI.
  std::size_t team_count_;
  bool forces_;
  std::array<TeamState, Scenario::teams_per_thread> teams_;
  std::vector<Exercise> repertoire_;
  // By the steps that made them.
  std::vector<std::size_t> in_flight_;
  std::vector<std::size_t> idle_;
  std::size_t persistent_calls_ = 0;
  Program program_;
};

}  // namespace

Program write_program(const Scenario& scenario, Dice& dice, std::size_t steps) {
  return ProgramWriter{scenario, dice}.write(steps);
}

}  // namespace tutti::test
