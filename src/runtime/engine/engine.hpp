#pragma once

#include <atomic>
#include <list>
#include <unordered_map>
#include <vector>

#include "runtime/diagnose/diagnosis.hpp"
#include "runtime/engine/polling_lock.hpp"
#include "runtime/engine/request.hpp"
#include "runtime/thresholds.hpp"

namespace tutti {

/// Moves the process's calls along. A blocking call is a start and a wait. Any other is in flight
/// from its start until it is over, and every call of `progress`, on any thread, may move it.
///
/// Its lock guards the transports, the log and the requests. Until Finalize no thread keeps it
/// while it waits, and nothing that the native MPI calls back waits for it.
class Engine {
 public:
  struct Options {
    bool is_oversubscribed = false;  ///< Ranks outnumber processors.
    bool is_wire_native = false;
    double timeout_seconds = 0;  ///< 0 for none.
    Thresholds thresholds;
  };
  /// Who calls `progress`.
  enum class Caller : std::uint8_t {
    waiter,           ///< The program, which waits. The time-out applies.
    tester,           ///< The program, which will go on in any case.
    passer_by,        ///< The same, but it comes so seldom that it does all chores at once.
    native_hook,      ///< The native MPI, from within one of its functions.
    progress_thread,  ///< It must not call the native MPI.
  };
  /// What came of a round.
  enum class Round : std::uint8_t {
    moved,
    nothing,
    nothing_on_native_wire,  ///< Looking there has driven the native MPI.
    locked_out,
  };

  /// Either of `memory` and `wire` may be null.
  Engine(NativeMpi& native, System& system, SharedMemory* memory, Transport* wire, Options options);

  /// It waits for no other rank.
  void start(Request& request);
  /// One round: a look at the wire, and a step of `first` and of a few calls in flight, in turn. So
  /// its cost does not grow with their number.
  Round progress(Caller caller, Request* first = nullptr);
  /// Does all that can be done at once. Returns whether the request, if there is one, is over.
  bool test(Request* request);
  void wait(Request& request) {
    wait_until([&] { return request.is_over(); }, &request);
  }
  /// The one loop that waits. `awaited` is the request that the condition rests on, if any.
  template <typename Condition>
  void wait_until(Condition is_met, Request* awaited = nullptr) {
    // One that comes from the slots has had its quiet time there.
    int vain_rounds = awaited != nullptr && awaited->slots_ != nullptr ? quiet_rounds() : 0;
    std::optional<Waiter> waiter;
    for (unsigned round = 1; !is_met(); ++round) {
      const Round result = progress(Caller::waiter, awaited);
      vain_rounds = result == Round::moved ? 0 : std::min(vain_rounds, quiet_rounds()) + 1;
      if (vain_rounds > quiet_rounds() ||
          round % options_.thresholds.rounds_between_inspections == 0) {
        if (!waiter) {
          waiter.emplace(waiters_);
        }
        give_way(result);
      }
    }
  }
  /// What a rank owes the others now and then, also if it never has to wait: progress for the
  /// program's own messages, answers to questions, and a look for messages that nobody will take.
  void attend();
  /// Collective over the job, at its end.
  void finish();

  [[nodiscard]] bool has_flights() const { return has_flights_.load(std::memory_order_relaxed); }
  /// Whether the request's steps call the native MPI, so that the progress thread cannot take them.
  [[nodiscard]] bool needs_native(const Request& request) const;
  [[nodiscard]] bool is_oversubscribed() const { return options_.is_oversubscribed; }
  /// Whether any caller but the progress thread has come since `forget_attendance`.
  [[nodiscard]] bool is_attended() const { return is_attended_.load(std::memory_order_relaxed); }
  void forget_attendance() { is_attended_.store(false, std::memory_order_relaxed); }
  /// Before a thread of Tutti's own starts. Not from within the engine.
  void admit_threads() { lock_.admit_threads(); }

  /// Has the log show a call while this rank does `action`, outside the engine. It takes the record
  /// back unless that returns true.
  void log_during(const CallRecord& record, const std::function<bool()>& action);

 private:
  /// A team's long calls in flight take turns, which bounds their memory.
  struct Queue {
    int running_weight = 0;
    std::list<Request*> waiting;
  };

  /// Counts a thread that has waited for more than a moment.
  struct Waiter {
    explicit Waiter(std::atomic<int>& count) : waiters(count) { ++waiters; }
    Waiter(const Waiter&) = delete;
    Waiter& operator=(const Waiter&) = delete;
    ~Waiter() { --waiters; }

    std::atomic<int>& waiters;
  };

  [[nodiscard]] int quiet_rounds() const {
    return options_.is_oversubscribed ? 0 : options_.thresholds.quiet_rounds;
  }
  void give_way(Round round);
  bool must_queue(Request& request);
  bool join_queue(Request& request);
  void leave_queue(const Request& request);
  void add_to_flight(Request& request);
  void remove_from_flight(Request& request);
  Request& next_in_flight();
  bool step(Request& request);
  void mark_over(Request& request);

  // In inspection.cpp.
  void inspect(Caller caller, Request* first);
  void look_into(Request& request, std::int64_t now, bool may_time_out);
  bool adopt_from_messages(Request& request);
  void consult_logs(Request& request, const StalledCall& stalled);

  NativeMpi& native_;
  System& system_;
  SharedMemory* memory_;
  Transport* wire_;
  Options options_;
  std::int64_t timeout_nanoseconds_;
  PollingLock lock_;
  std::unique_ptr<LogWords> private_log_;  ///< If there is no shared memory to hold it.
  CallLog log_;
  Inquiry inquiry_;
  Diagnosis diagnosis_;
  IdleTasks idle_;
  std::vector<Request*> in_flight_;
  std::size_t next_in_flight_ = 0;
  std::size_t next_inspected_ = 0;
  std::unordered_map<std::uint64_t, Queue> queues_;  ///< By team.
  unsigned rounds_to_inspection_ = 1;
  std::int64_t next_routine_check_ = 0;
  std::atomic<int> waiters_ = 0;
  std::atomic<bool> has_flights_ = false;
  std::atomic<bool> is_attended_ = false;
};

}  // namespace tutti
