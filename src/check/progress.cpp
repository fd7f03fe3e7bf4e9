// Plays one segment as the executor does: a step starts when those that it awaits have finished,
// and a send that is not buffered finishes only once its receive has started. Starting a step never
// holds another back, so if one order gets through, all do.
//
// That covers any window too. Segments share neither cells nor tags, and a rank admits segment
// s + window only when it has finished s. So every rank that has not finished the oldest unfinished
// segment has admitted it, and that segment runs as if it were alone.
#include <algorithm>

#include "check/proofs.hpp"

namespace tutti::proofs {
namespace {

using IsRemote = std::function<bool(int, int)>;

Schedule lowered_for(Schedules schedules, int rank, const IsRemote& is_remote) {
  return lowered(schedules[at(rank)], [&](int peer) { return is_remote(rank, peer); });
}

class Player {
 public:
  Player(Schedules schedules, const IsRemote& is_remote)
      : schedules_(schedules), is_remote_(is_remote), messages_(rank_count()) {
    for (int rank = 0; rank < rank_count(); ++rank) {
      const Schedule schedule = lowered_for(schedules, rank, is_remote);
      dependencies_.push_back(find_dependencies(schedule));
      prove_ordered(schedule, dependencies_.back(), rank);
      messages_.add(schedule);
    }
    messages_.match();
    states_.resize(messages_.step_count());
    visit_steps([&](StepPlace place) { link_message(place); });
  }

  void play() {
    visit_steps([&](StepPlace place) {
      if (awaited_count(place) == 0) {
        ready_.push_back(place);
      }
    });
    while (!ready_.empty()) {
      const StepPlace place = ready_.back();
      ready_.pop_back();
      start(place);
    }
    visit_steps([&](StepPlace place) {
      if (awaited_count(place) == 0 && state(place).missing_starts > 0) {
        throw Broken{Promise::progress,
                     fmt::format("deadlock if sends are not buffered: {} waits for ever",
                                 describe(lowered_for(schedules_, place.rank, is_remote_),
                                          place.rank, place.step))};
      }
    });
  }

 private:
  struct State {
    /// The step finishes after its own start, and that of its message's other end if it waits.
    int missing_starts = 1;
    /// A send heads the list of its receives.
    StepPlace next_receive;
    bool is_sender_waiting = false;
  };

  [[nodiscard]] int rank_count() const { return static_cast<int>(schedules_.size()); }
  State& state(StepPlace place) { return states_[messages_.number(place)]; }
  int& awaited_count(StepPlace place) {
    return dependencies_[at(place.rank)].awaited_count[at(place.step)];
  }

  template <typename Visit>
  void visit_steps(Visit visit) {
    for (int rank = 0; rank < rank_count(); ++rank) {
      for (int step = 0; at(step) < dependencies_[at(rank)].awaited_count.size(); ++step) {
        visit(StepPlace{rank, step});
      }
    }
  }

  void link_message(StepPlace place) {
    const StepPlace source = messages_.source_of(place);
    if (source.rank < 0) {
      return;
    }
    State& receive = state(place);
    State& send = state(source);
    receive.next_receive = send.next_receive;
    send.next_receive = place;
    receive.is_sender_waiting = is_remote_(source.rank, place.rank);
    ++receive.missing_starts;
    send.missing_starts += receive.is_sender_waiting ? 1 : 0;
  }

  void start(StepPlace place) {
    note_start(place);
    const StepPlace source = messages_.source_of(place);
    if (source.rank < 0) {
      for (StepPlace next = state(place).next_receive; next.rank >= 0;
           next = state(next).next_receive) {
        note_start(next);
      }
    } else if (state(place).is_sender_waiting) {
      note_start(source);
    }
  }

  void note_start(StepPlace waiter) {
    if (--state(waiter).missing_starts > 0) {
      return;
    }
    for (const int successor : dependencies_[at(waiter.rank)].successors_of(waiter.step)) {
      if (--awaited_count({waiter.rank, successor}) == 0) {
        ready_.push_back({waiter.rank, successor});
      }
    }
  }

  Schedules schedules_;
  const IsRemote& is_remote_;
  Messages messages_;
  std::vector<Dependencies> dependencies_;
  std::vector<State> states_;
  std::vector<StepPlace> ready_;
};

}  // namespace

void prove_progress(Schedules schedules, const IsRemote& is_remote) {
  Player{schedules, is_remote}.play();
}

}  // namespace tutti::proofs
