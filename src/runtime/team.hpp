#pragma once

#include <memory>

#include "runtime/context.hpp"
#include "runtime/lateness.hpp"

namespace tutti {

/// What a team's members all know of it without asking each other.
struct Lineage {
  std::uint64_t id = 0;  ///< 0 if they have yet to agree on one.

  /// Of the `nth` team that all members make from this one.
  [[nodiscard]] Lineage child(std::uint64_t nth) const;
};

/// The ranks of one communicator. Making and freeing one involve no other rank, and it owns no
/// shared memory until it is busy. One thread uses it at a time, as MPI demands.
class Team {
 public:
  /// Who the members are. Teams with the same ones may share it.
  static std::shared_ptr<const Reach> reach_of(const Context& context, std::vector<int> job_ranks);

  Team(Context& context, std::shared_ptr<const Reach> reach, Lineage lineage);

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] const Reach& reach() const { return *reach_; }
  [[nodiscard]] int rank() const { return reach_->own_rank; }
  [[nodiscard]] int size() const { return reach_->size(); }
  [[nodiscard]] const Lineage& lineage() const { return lineage_; }
  /// Of its latest call.
  [[nodiscard]] const Channel& channel() const { return channel_; }
  [[nodiscard]] bool has_slots() const { return slots_ && !slots_->has_left(); }
  /// A planned call's decision lives as long as the planner that made it.
  [[nodiscard]] const std::shared_ptr<Planner>& planner() const { return planner_; }

  /// Completes it for its call's sizes.
  void plan(PlannedCall& planned) const;

  /// A blocking call.
  [[gnu::always_inline]] Outcome run(const PlannedCall& planned) {
    if (planned.flags == nullptr || !slots_ || !slots_->enter()) {
      return run_request(planned);
    }
    advance(planned.digest);
    planned.flags->raise(planned.call, *slots_, channel_.call);
    for (int next = 0, polls = context_.engine().eager_polls();
         !are_all_raised(planned.call, *slots_, channel_.call, next);) {
      if (--polls < 0) {
        return wait_for(planned, slots_.get());
      }
    }
    planned.flags->combine(planned.call, *slots_);
    slots_->exit();
    return Outcome::done;
  }

  /// The contest that a blocking or non-blocking call has to ask before it is run.
  Contest& contest_of(PlannedCall& planned, CallForm form = CallForm::blocking) {
    Contest*& known = form == CallForm::blocking ? planned.contest : planned.flights_contest;
    return known != nullptr ? *known : find_contest(planned, form, known);
  }
  /// All members do so in the same call. The void plans lead their next meeting to `after_call`.
  void ask_for_meeting() { is_meeting_asked_ = are_plans_void_ = true; }
  [[nodiscard]] bool is_meeting_asked() const { return is_meeting_asked_; }
  /// After each blocking call, unless no meeting is asked for.
  void after_call(const Call& call) {
    if (is_meeting_asked_ && is_meeting(call)) [[unlikely]] {
      hold_ballots();
    }
  }
  /// A call of Tutti's own, which reduces the numbers in place.
  [[nodiscard]] PlannedCall own_allreduce(std::span<std::byte> numbers, Operation operation,
                                          std::size_t element_bytes) const;
  /// Collective: runs such a call.
  void agree(std::span<std::int64_t> numbers, Op op);
  /// For the report, after each blocking call.
  void note_duration(const PlannedCall& planned, std::uint64_t call_ticks) {
    if (size() > 1 && is_meeting(planned.call)) {
      lateness_.note(*this, call_ticks);
    }
  }

  /// The channel of the team's next call, for a request that the caller gives to the engine.
  const Channel& next_channel(const PlannedCall& planned, CallForm form = CallForm::blocking) {
    advance(planned.digest + static_cast<std::uint64_t>(form));
    return channel_;
  }
  /// For a persistent call, whose starts are counted apart from all else, as ranks may start
  /// several in any order.
  Channel next_stream(const PlannedCall& planned);

  /// Counts a call in flight that all members leave to the native MPI.
  void pass(const PlannedCall& planned, CallForm form);

  /// Has the native MPI judge a call that Tutti cannot describe. As in MPI, one that it refuses
  /// does not count. `call_native` returns whether it took the call.
  void pass_unknown(Collective collective, const std::function<bool()>& call_native);
  /// This rank does not make the next call, though others may: their messages are no fault.
  void refuse(std::uint64_t digest);
  /// Counts such a call after all.
  void skip(std::uint64_t digest);
  /// Before a call, does something else under that call's name, which may wait for the others.
  void log_before(const PlannedCall& planned, const std::function<void()>& action);
  /// Before a call, waits for something else under that call's name; from `rank`, if that is known.
  void await_before(const PlannedCall& planned, const std::function<bool()>& is_over,
                    std::optional<int> rank = std::nullopt);

  /// All members do so in the same call, after which its caller has to plan afresh.
  void void_plans() { are_plans_void_ = true; }
  bool take_void_plans() { return are_plans_void_ && std::exchange(are_plans_void_, false); }

  /// It voids the team's planned calls. Forcing is on top of TUTTI_ALGORITHM.
  void force(const Forced& forced);

 private:
  void advance(std::uint64_t digest) { channel_.advance(digest); }
  [[nodiscard]] Contest* contest_at(std::size_t place) const {
    return place < contests_.size() ? contests_[place].get() : nullptr;
  }
  Contest& find_contest(const PlannedCall& planned, CallForm form, Contest*& known);
  void hold_ballots();
  /// No rank leaves it before all have come.
  static bool is_meeting(const Call& call) {
    return all_hear_from_all(call.collective) && !lacks_common_size(call.collective) &&
           !call.is_empty();
  }
  template <typename Kind, typename Start>
  Outcome run_quickly(const PlannedCall& planned, Kind& task, Start start);
  Outcome run_request(const PlannedCall& planned);
  Outcome wait_for(const PlannedCall& planned, TeamSlots* slots);
  Outcome wait_for(const PlannedCall& planned, Task& started);
  void after_meeting(const PlannedCall& planned);
  void agree_on_slots();
  [[nodiscard]] Wire wire() const {
    return channel_.wire != nullptr ? context_.network().wire : Wire::none;
  }

  Context& context_;
  Channel channel_;
  std::unique_ptr<TeamSlots> slots_;
  std::shared_ptr<const Reach> reach_;
  Lineage lineage_;
  std::shared_ptr<Planner> planner_;
  /// Kept by a team on one host that has made a few calls, which spares its short ones a request.
  struct OwnTasks {
    ShortTask short_task;
    ExchangeTask exchange;
  };
  std::unique_ptr<OwnTasks> own_tasks_;
  Contest no_contest_;
  std::vector<std::shared_ptr<Contest>> contests_;  ///< By their places.
  Lateness lateness_;
  // All members count these alike.
  std::uint64_t calls_without_slots_ = 0;
  bool are_plans_void_ = false;
  bool is_meeting_asked_ = false;
};

}  // namespace tutti
