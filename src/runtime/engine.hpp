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

  /// From now on, every wait and test moves the request along, until it is done.
  void start(Request& request);
  /// Whether it is done, after one look at all that are in flight.
  bool test(Request& request);
  void wait(Request& request);

  /// What a rank owes the others now and then, also if it never has to wait: progress for the
  /// program's own messages, answers to questions, and a look for messages that nobody will take.
  void attend();
  /// The same from within the native MPI, which it therefore does not drive.
  void attend_from_native();
  /// Collective over the job, at its end.
  void finish();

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
  enum class Pause : std::uint8_t { is_over, none, spin, yield, sleep };

  bool take_lock(bool must_have);
  Pause poll(Request& request);
  bool advance(Request& request);
  bool advance_in_flight();
  Pause rest(Request& request);
  double look_into(Request& request);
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
  std::vector<Request*> in_flight_;  ///< In the order of their starts.
};

}  // namespace tutti
