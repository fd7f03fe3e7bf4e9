// A random but legal program, which checks every result.
//
//   --seed=N        Repeats it.
//   --seconds=N     For how long it runs, after it has taken each kind of step.
//   --steady=1      It forces nothing and runs longer loops, so that races get to verdicts.
//   --without=STEP  Leaves out a kind of step, or a constructor, to narrow a failure down.
//   --trace=1       Prints each step.
//
// Under TUTTI_RACE=0 Tutti must serve every call that it can. Otherwise it must still serve those
// that no race can take: float sums, and a communicator's first.
//
// All ranks take the same steps, each on its own communicator of that place in `comms_`. A rank
// waits only for what was started in this step or before, so any order of completion is legal.
#include <cfenv>
#include <optional>
#include <thread>

#include "constructors.hpp"
#include "file.hpp"
#include "loop.hpp"
#include "messages.hpp"
#include "rounding.hpp"
#include "window.hpp"

namespace suite {
namespace {

bool is_left_out(const std::string& name) {
  static const std::vector<std::string> names = option_values("without");
  return std::ranges::count(names, name) > 0;
}

class RandomProgram {
 public:
  /// Open MPI's files and windows do not bear threads.
  RandomProgram(std::uint64_t seed, MPI_Comm parent, bool is_only_thread)
      : dice_(seed), parent_(parent) {
    MPI_Comm_split(parent, rank_in(parent), 0, &alone_);
    for (MPI_Comm& comm : comms_) {
      comm = with_topology(parent, dice_.bits());
    }
    if (is_only_thread) {
      file_.emplace(parent);
      if (Window::is_possible(parent)) {
        window_.emplace(parent);
      }
    }
    for (const Step& step : all_steps()) {
      steps_.insert(steps_.end(), is_steady_ ? step.steady_weight : step.weight, &step);
    }
  }

  RandomProgram(const RandomProgram&) = delete;
  RandomProgram& operator=(const RandomProgram&) = delete;

  ~RandomProgram() {
    complete_all_but(0);
    for (MPI_Comm& comm : comms_) {
      MPI_Comm_free(&comm);
    }
    MPI_Comm_free(&alone_);
    std::fesetround(FE_TONEAREST);
  }

  /// Returns the number of steps.
  std::size_t run() {
    Deck deck{steps_.size()};
    std::size_t taken = 0;
    while (taken < steps_.size() || taken % 20 != 0 || has_time()) {
      take(*steps_[deck.deal(dice_)], taken++);
    }
    return taken;
  }

 private:
  struct Step {
    const char* name;
    void (RandomProgram::*take)(Dice dice, MPI_Comm& comm);
    std::size_t weight;
    std::size_t steady_weight;
  };

  static std::span<const Step> all_steps() {
    static constexpr auto all =
        std::to_array<Step>({{"call", &RandomProgram::call, 100, 20},
                             {"force", &RandomProgram::forced_call, 40, 0},
                             {"construct", &RandomProgram::construct, 13, 1},
                             {"persistent", &RandomProgram::restart_persistent, 10, 2},
                             {"rounding", &RandomProgram::round_sum, 10, 2},
                             {"messages", &RandomProgram::pass_messages, 30, 5},
                             {"window", &RandomProgram::use_window, 10, 2},
                             {"file", &RandomProgram::use_file, 4, 1},
                             {"loop", &RandomProgram::loop, 4, 10},
                             {"burst", &RandomProgram::burst, 1, 1},
                             {"crowd", &RandomProgram::crowd, 1, 1}});
    return all;
  }

  void take(const Step& step, std::size_t number) {
    Dice dice = dice_.shared();
    // MVAPICH 4.1 and Intel MPI 2021 crash in their own code after many of these, even under
    // --disable.
    const std::string_view name = step.name;
    const bool crashes_native =
        (name == "messages" && is_native("MVAPICH")) || (name == "window" && is_native("Intel"));
    if (is_left_out(step.name) || crashes_native) {
      return;
    }
    trace(fmt::format("step {}: {}", number, step.name));
    if (own_dice_.one_in(40)) {
      nap(own_dice_.int_below(1500));
    }
    MPI_Comm& comm = comms_[dice.below(comms_.size())];
    (this->*step.take)(dice, comm);
    complete_all_but(own_dice_.below(12));
  }

  void call(Dice dice, MPI_Comm& comm) {
    const Call call = call_of_any_size(dice, comm);
    make_calls(dice, call);
  }

  void forced_call(Dice dice, MPI_Comm& comm) {
    const Call call = call_of_any_size(dice, comm);
    if (!has_edges(call.collective)) {
      force(comm, any_choice(dice.shared(), call.collective));
    }
    make_calls(dice, call);
  }

  /// A repeat finds the first call's plan in the cache.
  void make_calls(Dice dice, Call call) {
    for (std::size_t left = dice.one_in(4) ? 1 + dice.below(8) : 1; left > 0; --left) {
      call.seed = dice.bits() >> 24;
      launch(std::make_unique<CollectiveOperation>(call));
    }
  }

  void construct(Dice dice, MPI_Comm& comm) {
    const Constructor& constructor = all_constructors()[constructors_.deal(dice_)];
    if (is_left_out(constructor.name)) {
      return;
    }
    trace(constructor.name);
    // Open MPI's own calls do not survive their communicator.
    const auto is_served = [](const auto& operation) { return operation->is_served; };
    complete_all_but(std::ranges::all_of(in_flight_, is_served) ? in_flight_.size() : 0);
    MPI_Comm parent = dice.one_in(3) ? comms_[dice.below(comms_.size())] : parent_;
    MPI_Comm made = constructor.make(dice.shared(), parent, in_flight_);
    if (made == MPI_COMM_NULL) {
      MPI_Comm_dup(alone_, &made);
    }
    // Otherwise its first call may be of any form, or never come.
    if (dice.one_in(2)) {
      perform({.collective = Collective::allgather, .seed = dice.bits() >> 24, .comm = made});
      if (!was_served() && expects_service()) {
        fail(fmt::format("Tutti passed on the first call after {}", constructor.name));
      }
    }
    MPI_Comm_free(&comm);
    comm = made;
  }

  void restart_persistent(Dice dice, MPI_Comm& comm) {
    Operations operations;
    for (std::size_t left = 1 + dice.below(4); left > 0; --left) {
      MPI_Comm either = dice.one_in(2) ? comm : comms_[0];
      Call call = any_call(dice.shared(), either, 10);
      if (call.form != CallForm::blocking) {
        call.form = CallForm::persistent;
        operations.push_back(std::make_unique<CollectiveOperation>(call));
      }
    }
    add_messages(dice.shared(), comm, true, operations);
    for (std::size_t left = 1 + dice.below(12); left > 0; --left) {
      start_all(operations, dice.own());
      if (dice.one_in(3)) {
        launch(std::make_unique<CollectiveOperation>(any_call(dice.shared(), comm, 10)));
      }
      complete_all(operations, dice.own());
    }
  }

  void round_sum(Dice dice, MPI_Comm& comm) {
    const auto form = static_cast<CallForm>(dice.below(3));
    launch(rounded_sum(dice.shared(), comm, form));
    Dice own = dice.own();
    if (dice.one_in(2)) {
      set_any_rounding_mode(own.shared());
    }
    if (own.one_in(4)) {  // Long enough for the progress thread to step in.
      nap(own.int_below(10000));
    }
  }

  void pass_messages(Dice dice, MPI_Comm& comm) {
    if (dice.one_in(4)) {
      exchange_messages(dice, comm);
    } else {
      add_messages(dice, comm, false, in_flight_);
    }
  }

  void use_window(Dice dice, MPI_Comm& /*comm*/) {
    if (window_ && dice.one_in(2)) {
      window_->count_up();
    } else if (window_) {
      in_flight_.push_back(window_->start_get(dice));
    }
  }

  /// MPICH moves a file's request only in a function that is given it. So it comes first in its
  /// array, and no rank leaves the step before it is complete.
  void use_file(Dice dice, MPI_Comm& /*comm*/) {
    if (!file_) {
      return;
    }
    Operations access;
    access.push_back(file_->start_access(dice.shared()));
    if (own_dice_.one_in(2)) {
      complete_all(access, own_dice_.shared());
      access.clear();
    }
    in_flight_.insert(in_flight_.begin(), std::make_move_iterator(access.begin()),
                      std::make_move_iterator(access.end()));
    launch(std::make_unique<CollectiveOperation>(
        Call{.collective = Collective::barrier, .comm = parent_, .form = CallForm::nonblocking}));
    complete_all(in_flight_, own_dice_.shared());
    in_flight_.clear();
  }

  /// Slots come after 8 calls, the log wraps after 768, and races take from hundreds to thousands.
  void loop(Dice dice, MPI_Comm& comm) {
    const bool has_long_calls = dice.one_in(3);
    Loop loop{dice.shared(), comm, has_long_calls};
    const std::size_t calls = std::size_t{is_steady_ ? 512U : 32U}
                              << dice.below(has_long_calls ? 3 : 8);
    for (std::size_t made = 0, unclocked = 0; made < calls; made += loop.calls_in_body()) {
      loop.run_body();
      unclocked += loop.calls_in_body();
      if (unclocked >= 800) {
        unclocked = 0;
        if (!has_time()) {
          return;
        }
      }
    }
  }

  /// More calls in flight than a mailbox holds messages.
  void burst(Dice dice, MPI_Comm& comm) {
    for (std::size_t left = dice.below(400); left > 0; --left) {
      if (const Call call = any_call(dice.shared(), comm, 6); call.form != CallForm::blocking) {
        launch(std::make_unique<CollectiveOperation>(call));
      }
    }
  }

  /// Often more busy communicators than there are slots.
  void crowd(Dice dice, MPI_Comm& comm) {
    complete_all_but(0);
    std::vector<MPI_Comm> copies(dice.one_in(2) ? 3 : 52);
    for (MPI_Comm& copy : copies) {
      MPI_Comm_dup(comm, &copy);
    }
    for (std::size_t nth = 0; nth < 2 * copies.size(); ++nth) {
      for (std::size_t left = 5 + dice.below(8); left > 0; --left) {
        perform({Collective::allreduce, 1, dice.bits() >> 24, copies[nth % copies.size()]});
      }
    }
    for (MPI_Comm& copy : copies) {
      MPI_Comm_free(&copy);
    }
  }

  static Call call_of_any_size(Dice& dice, MPI_Comm comm) {
    const std::size_t count_bits = dice.one_in(10) ? 16 : 10;
    return any_call(dice.shared(), comm, count_bits);
  }

  /// Checks a blocking call, and keeps any other in flight.
  void launch(std::unique_ptr<Operation> operation) {
    if (operation->request == MPI_REQUEST_NULL) {
      operation->check(nullptr);
      return;
    }
    if (operation->is_persistent) {
      operation->refill();
      require(MPI_Start(&operation->request) == MPI_SUCCESS, "a start returned an error");
    }
    in_flight_.push_back(std::move(operation));
  }

  void complete_all_but(std::size_t kept) {
    own_dice_.shuffle(in_flight_);
    Operations due;
    for (; in_flight_.size() > kept; in_flight_.pop_back()) {
      due.push_back(std::move(in_flight_.back()));
    }
    complete_all(due, own_dice_.shared());
  }

  /// The clock only cuts the program short, so a seed always gives the same steps until then.
  bool has_time() {
    int has_time = PMPI_Wtime() < end_ ? 1 : 0;
    PMPI_Bcast(&has_time, 1, MPI_INT, 0, parent_);
    return has_time != 0;
  }

  void trace(const std::string& line) const {
    if (is_traced_) {
      say(line);
    }
  }

  Dice dice_;
  Dice own_dice_ = dice_.own();
  MPI_Comm parent_;
  MPI_Comm alone_ = MPI_COMM_NULL;  ///< Copied by a rank that a constructor leaves out.
  bool is_steady_ = number_option("steady", 0) != 0;
  bool is_traced_ = number_option("trace", 0) != 0;
  double end_ = PMPI_Wtime() + static_cast<double>(number_option("seconds", 3));
  std::vector<const Step*> steps_;  ///< Each as often as its weight.
  Deck constructors_{all_constructors().size()};
  std::array<MPI_Comm, 5> comms_{};
  std::optional<StripedFile> file_;
  std::optional<Window> window_;
  Operations in_flight_;
};

void run_random_program(long seed, MPI_Comm parent, bool is_only_thread) {
  const std::size_t steps =
      RandomProgram{static_cast<std::uint64_t>(seed), parent, is_only_thread}.run();
  say(fmt::format("seed {}: {} steps", seed, steps));
}

TEST_CASE(random_program, when_named) {
  run_random_program(number_option("seed", 1), MPI_COMM_WORLD, true);
}

/// It needs `--threads`.
TEST_CASE(random_threads, when_named) {
  std::array<MPI_Comm, 3> parents{};
  for (MPI_Comm& parent : parents) {
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
  }
  // Open MPI 4 crashes if several threads at once make its first topology.
  MPI_Comm first = with_topology(MPI_COMM_WORLD, 0);
  MPI_Comm_free(&first);
  std::vector<std::jthread> threads;
  threads.reserve(parents.size());
  for (long seed = 1000 * number_option("seed", 1); MPI_Comm parent : parents) {
    threads.emplace_back(run_random_program, ++seed, parent, false);
  }
}

}  // namespace
}  // namespace suite
