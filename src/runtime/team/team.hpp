#pragma once

#include <cassert>
#include <memory>

#include "runtime/context.hpp"
#include "runtime/prepare/prepared_calls.hpp"
#include "runtime/prepare/snapshot.hpp"
#include "runtime/team/slot_claim.hpp"
#include "runtime/tune/tuner.hpp"
#include "runtime/watch/current_call.hpp"

namespace tutti {

/// The ranks of one communicator. Making and freeing one involve no other rank, and it owns no
/// shared memory until it is busy. One thread uses it at a time, as MPI demands.
///
/// All ranks must run each call in the same way, and they do so without asking each other:
///
/// - Each call passes `count`. All that depends on earlier calls goes by counts, never by a clock.
/// - Whatever needs the others' knowledge asks for a vote. That follows the next blocking call in
///   which all ranks have met, so it makes none wait for a late one.
/// - Whenever the way to run a call changes, the epoch rises. A call that was prepared in an
///   earlier epoch is prepared afresh.
class Team {
 public:
  /// The series of calls that branch off the program's.
  enum class Branch : std::uint8_t { vote = 1, persistent_call, check };

  /// Who the members are. Teams with the same ones may share it.
  static std::shared_ptr<const Reach> reach_of(const Context& context, std::vector<int> job_ranks);
  /// The id of the `nth` team that all members of one make from it.
  static std::uint64_t child_id(std::uint64_t parent_id, std::uint64_t nth) {
    return mix(parent_id, nth) | 1;
  }

  /// All members give the same id, which no other team of theirs has had.
  Team(Context& context, std::shared_ptr<const Reach> reach, std::uint64_t id);

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] const Reach& reach() const { return *reach_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  /// Of its latest call.
  [[nodiscard]] const Channel& channel() const { return channel_; }
  [[nodiscard]] Channel branch(Branch purpose) const {
    return channel_.branch(static_cast<std::uint64_t>(purpose));
  }
  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }
  [[nodiscard]] bool has_slots() const {
    return slot_claim_.slots() != nullptr && !slot_claim_.slots()->has_left();
  }
  /// A decision lives as long as the planner that made it.
  [[nodiscard]] const std::shared_ptr<Planner>& planner() const { return planner_; }

  /// Before the first neighbourhood collective.
  void set_neighbours(const Neighbours& neighbours);
  [[nodiscard]] bool has_neighbours() const { return neighbours_.has_value(); }
  /// Whether this rank has several edges with one other. MPIs differ in how they match those, and
  /// some are wrong.
  [[nodiscard]] bool has_twin_neighbours() const;
  /// All members do so before the same call. It is on top of TUTTI_ALGORITHM.
  void force(const Forced& forced);

  /// Prepares a call, unless one like it has been, and binds it. It changes nothing that another
  /// rank can see. False if the arguments are for the native MPI to judge: see `run_unknown`.
  bool bind(const Arguments& arguments, BoundCall& bound);
  /// Whether `bind` would find the call prepared.
  [[nodiscard]] bool has_prepared(const Arguments& arguments) {
    bool is_found = false;
    const PreparedCalls::Entry& entry = prepared_.place_of({arguments, size_}, is_found);
    return is_found && is_good(*entry);
  }
  /// As `bind`, for a blocking call, which needs no `BoundCall` of its own.
  [[gnu::always_inline]] const BoundCall* bind(const Arguments& arguments) {
    return bind(arguments, blocking_call_) ? &blocking_call_ : nullptr;
  }

  struct Result {
    Outcome outcome = Outcome::done;
    int native_error = 0;  ///< If the outcome is native: what `call_native` returned.
    const Label* label = nullptr;
  };
  /// Makes the blocking call that was bound last, by whichever way is its turn.
  Result run(const BoundCall& bound, NativeCall call_native);
  /// Has the native MPI judge a call that Tutti cannot describe, and returns its error code. As in
  /// MPI, one that it refuses does not count.
  int run_unknown(Collective collective, NativeCall call_native);
  /// Before `run`, waits for something else under that call's name, so that the time-out applies.
  void await_before(const BoundCall& bound, const std::function<bool()>& is_over);

  /// Numbers the program's next call, whatever its form and whoever is to serve it. It sets `lap`
  /// if the call's race wants it timed.
  void count(const BoundCall& bound, std::optional<Race::Lap>& lap) {
    channel_.advance(bound.digest);
    if (Race* race = bound.prepared->race.get();
        race != nullptr && !race->count_plain(bound.call.bytes)) [[unlikely]] {
      note_event(bound, lap);
    }
  }
  /// The outcome of one of the team's requests. It tells the user of a block that did not fit.
  [[nodiscard]] Outcome outcome_of(const Request& request, Collective collective) const {
    if (request.truncation().sender >= 0) [[unlikely]] {
      complain_of(request.truncation(), collective);
    }
    return request.outcome();
  }

 private:
  [[gnu::always_inline]] [[nodiscard]] bool is_good(const Prepared& prepared) const {
    return prepared.epoch == epoch_ &&
           (prepared.has_lasting_handles ||
            prepared.are_handles_unchanged(context_.native().handles()));
  }
  bool prepare_afresh(const Arguments& arguments, PreparedCalls::Entry& entry);
  bool bind_arrays(const Arguments& arguments, BoundCall& bound);
  void use_planner(std::shared_ptr<Planner> planner);
  void note_event(const BoundCall& bound, std::optional<Race::Lap>& lap);
  Result run_timed(const BoundCall& bound, NativeCall call_native, std::optional<Race::Lap> lap);
  Result run_counted(const BoundCall& bound, NativeCall call_native);
  Outcome move_data(const BoundCall& bound);
  Outcome move_data_in_engine(const BoundCall& bound, TeamSlots* slots);
  void time_native(const BoundCall& bound, const Race::Lap* lap, NativeCall call_native);
  void vote();
  void complain_of(const Truncation& truncation, Collective collective) const;

  Context& context_;
  int rank_;
  int size_;
  int looks_at_slots_;
  Channel channel_;
  std::uint64_t epoch_ = 0;
  bool is_vote_due_ = false;
  PreparedCalls prepared_;
  BoundCall blocking_call_;

  // These take part in votes.
  SlotClaim slot_claim_;
  std::shared_ptr<Planner> planner_;
  std::unique_ptr<Tuner> tuner_;
  std::int64_t last_vote_nanoseconds_ = 0;

  Request blocking_request_;
  std::shared_ptr<const Reach> reach_;
  std::vector<Pairing> all_pairs_;
  std::optional<std::vector<Pairing>> neighbours_;
  /// Kept for a whole turn: to free it would make malloc give the native MPI's scratch back too.
  Snapshot input_in_place_;
};

// The way of every call is compiled into the entry points, whose arguments then stay in registers.
// For that, the rarer ways get a copy of them.

[[gnu::always_inline]] inline bool Team::bind(const Arguments& arguments, BoundCall& bound) {
  bool is_found = false;
  PreparedCalls::Entry& entry = prepared_.place_of({arguments, size_}, is_found);
  if (!(is_found && is_good(*entry)) && !prepare_afresh(Arguments{arguments}, entry)) [[unlikely]] {
    return false;
  }
  bound.bind(entry, arguments.send.address(), arguments.receive.address());
  bound.caller = arguments.caller;
  return !has_uneven_blocks(arguments.collective) || bind_arrays(Arguments{arguments}, bound);
}

[[gnu::always_inline]] inline Team::Result Team::run(const BoundCall& bound,
                                                     NativeCall call_native) {
  const Prepared& prepared = *bound.prepared;
  assert(prepared.epoch == epoch_ && prepared.demand.form == CallForm::blocking);
  std::optional<Race::Lap> lap;
  count(bound, lap);
  if (RowCounter* row = bound.decision().counter) [[unlikely]] {
    current_call.note(*row, bound.call.bytes,
                      {bound.call.bytes, bound.makes_all_meet(size_) ? size_ : 0});
  }
  const bool is_timed = lap || prepared.times_native_too;
  const Result result =
      is_timed ? run_timed(bound, call_native, lap) : run_counted(bound, call_native);
  if (is_vote_due_ && bound.makes_all_meet(size_)) [[unlikely]] {
    vote();
  }
  return result;
}

[[gnu::always_inline]] inline Team::Result Team::run_counted(const BoundCall& bound,
                                                             NativeCall call_native) {
  const Outcome outcome = move_data(bound);
  if (outcome == Outcome::native) {
    return {outcome, call_native(), &native_label};
  }
  context_.count_served();
  return {outcome, 0, bound.decision().label};
}

/// Slots are the one shortcut: a call whose flags are all raised in time needs no request.
[[gnu::always_inline]] inline Outcome Team::move_data(const BoundCall& bound) {
  const FlagExchange* flags = bound.prepared->route.flags;
  TeamSlots* slots = slot_claim_.slots();
  if (flags == nullptr || slots == nullptr || !slots->enter()) {
    return bound.decision().path == Path::alone ? copy_alone(bound.call)
                                                : move_data_in_engine(bound, nullptr);
  }
  flags->raise(bound.call, *slots, channel_.call);
  for (int next = 0, looks = looks_at_slots_;
       !are_all_raised(bound.call, *slots, channel_.call, next);) {
    if (--looks < 0) {
      return move_data_in_engine(bound, slots);
    }
  }
  flags->combine(bound.call, *slots);
  slots->exit();
  return Outcome::done;
}

}  // namespace tutti
