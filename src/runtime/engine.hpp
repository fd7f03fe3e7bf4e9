#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "runtime/diagnosis.hpp"
#include "runtime/native_mpi.hpp"
#include "runtime/request.hpp"

namespace tutti {

/// The process's calls in flight, and the one loop that waits for them. Its lock guards the
/// transports and the log. No thread keeps it while it waits, and nothing that the native MPI calls
/// back may wait for it.
class Engine {
 public:
  struct Options {
    bool is_oversubscribed = false;
    double timeout_seconds = 0;  ///< 0 for none.
  };

  Engine(NativeMpi& native, SharedMemory* memory, Options options);

  /// A blocking call: starts it, then waits.
  void run(Request& request);

  /// From now on, every wait and test moves the request along, until it has landed. A team's long
  /// calls take turns, which bounds their memory. `step_in` leaves the native MPI's wire alone.
  void start(Request& request, bool is_wire_native = true);
  [[nodiscard]] static bool has_landed(const Request& request) {
    return request.flight.has_landed.load(std::memory_order_acquire);
  }
  /// Whether it has landed, after `look`.
  bool test(Request& request) { return has_landed(request) || (look(), has_landed(request)); }
  void wait(Request& request);

  [[nodiscard]] bool has_flights() const { return has_flights_.load(std::memory_order_relaxed); }
  /// Does what can be done now for all that are in flight. False if that is nothing. A caller that
  /// waits for nothing else, and will look again at once, may be put to rest.
  bool look(bool may_rest = false);
  /// One step of those in flight that need no call to the native MPI. False if nothing moved.
  bool step_in();
  /// Whether anything but `step_in` has moved the calls in flight since `leave_alone`.
  [[nodiscard]] bool is_attended() const { return is_attended_.load(std::memory_order_relaxed); }
  void leave_alone() { is_attended_.store(false, std::memory_order_relaxed); }
  /// Makes the lock a real one, for a thread of Tutti's own. Not from within the engine.
  void admit_threads() {
    if (!is_threaded_) {
      is_threaded_ = true;
    }
  }

  /// What a rank owes the others now and then, also if it never has to wait: progress for the
  /// program's own messages, answers to questions, and a look for messages that nobody will take.
  void attend();
  /// The same from within the native MPI, which it does not drive, but must be free to call. With
  /// nothing in flight, it mostly returns at once.
  void attend_from_native();
  /// Collective over the job, at its end.
  void finish();

  [[nodiscard]] bool is_oversubscribed() const { return options_.is_oversubscribed; }
  /// How often a caller may poll by itself before it comes to `run`.
  [[nodiscard]] int eager_polls() const { return options_.is_oversubscribed ? 0 : 512; }

  void add_wire(Transport& wire);
  /// For the messages of a call that this rank has refused.
  void ignore(std::uint64_t call);
  template <typename Action>
  void with_log(Action action) {
    const Turn turn{*this, true};
    action(log_);
  }

 private:
  /// A thread's time under the lock. One that only polls gives way to those that must have it.
  class Turn {
   public:
    Turn(Engine& engine, bool must_have) : engine_(engine) {
      is_had_ = !engine.is_threaded_ ? !std::exchange(engine.is_entered_, true)
                                     : engine.take_lock(must_have);
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      if (is_had_ && engine_.is_threaded_) {
        engine_.is_locked_.store(false, std::memory_order_release);
      } else if (is_had_) {
        engine_.is_entered_ = false;
      }
    }
    explicit operator bool() const { return is_had_; }

   private:
    Engine& engine_;
    bool is_had_;
  };

  /// What a waiter should do with its processor after a poll.
  enum class Pause : std::uint8_t { is_over, has_moved, none, spin, yield, sleep };

  /// A team's calls that are not short: those that run, and those that wait for their turn.
  struct Queue {
    std::uint64_t team = 0;
    int running_weight = 0;
    Request* first = nullptr;
    Request* last = nullptr;
  };

  bool take_lock(bool must_have);
  static void take(Pause pause);
  /// `awaited` is null for a caller that waits for no one request.
  Pause poll(Request* awaited);
  void start_in_turn(Request& request);
  bool hurry(Request& request);
  bool advance(Request& request);
  bool advance_in_flight(bool may_call_native = true);
  Queue& queue_of(const Request& request);
  void take_off(Request& request);
  void land(Request& request);
  Pause rest(Request* awaited);
  void land_leftovers();
  double look_into(Request& request, bool is_awaited);
  void serve_wires();

  NativeMpi& native_;
  SharedMemory* memory_;
  Options options_;
  bool is_threaded_;
  bool is_entered_ = false;
  std::atomic<bool> is_locked_ = false;
  std::atomic<int> contenders_ = 0;
  std::unique_ptr<LogWords> private_log_;  ///< If there is no shared memory to hold it.
  CallLog log_;
  std::vector<Transport*> wires_;
  Diagnosis diagnosis_;
  IdleTasks idle_;
  std::vector<Request*> in_flight_;  ///< In the order in which they began.
  std::vector<Queue> queues_;
  int flights_on_wires_ = 0;
  long vain_looks_ = 0;
  std::atomic<bool> has_flights_ = false;
  std::atomic<bool> is_attended_ = false;
  std::atomic<unsigned> native_polls_ = 0;
};

}  // namespace tutti
