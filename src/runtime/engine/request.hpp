#pragma once

#include <atomic>
#include <memory>

#include "execute/exchange_task.hpp"
#include "execute/schedule_task.hpp"
#include "runtime/floating_point.hpp"
#include "runtime/prepare/bound_call.hpp"
#include "runtime/prepare/planner.hpp"

namespace tutti {

enum class Outcome : std::uint8_t {
  done,
  truncated,  ///< Done, but a block did not fit its room.
  native,     ///< The call is for the native MPI to make.
};

/// The whole of a call on a communicator of one rank.
inline Outcome copy_alone(const Call& call) {
  copy_block(call.input, 0, call.output, 0);
  return call.has_output && call.input.size(0) > call.output.size(0) ? Outcome::truncated
                                                                     : Outcome::done;
}

/// Tasks between calls. The process keeps them, so memory does not grow with communicators.
struct IdleTasks {
  std::vector<std::unique_ptr<ScheduleTask>> schedules;
  std::vector<std::unique_ptr<ExchangeTask>> exchanges;
};

/// One call's way through the engine: its task, its record in the log, and what comes of a size
/// that differs from the root's. Its owner gives it one call after another.
class Request {
 public:
  /// Before `Engine::start`. The arguments stay as they are until the request is over. With
  /// `slots`, this rank has raised its flag there.
  void assign(const BoundCall& bound, const Channel& channel, TeamSlots* slots = nullptr) {
    bound_ = &bound;
    channel_ = &channel;
    slots_ = slots;
    call_ = &bound.call;
    route_ = &bound.prepared->route;
  }
  /// After that: it runs this in place of the call's own task, and leaves no record behind.
  void replace_task(Task& task) { replacement_ = &task; }

  /// Any thread may ask. From then on, the engine touches the request no more.
  [[nodiscard]] bool is_over() const { return is_over_.load(std::memory_order_acquire); }
  // Once it is over.
  [[nodiscard]] Outcome outcome() const { return outcome_; }
  [[nodiscard]] const Truncation& truncation() const { return truncation_; }
  [[nodiscard]] bool has_used_slots() const { return slots_ != nullptr && short_.uses_slots(); }

 private:
  // The rest is the engine's, under its lock.
  friend class Engine;

  static constexpr std::size_t not_in_flight = SIZE_MAX;

  /// The call as it runs, where that is not as the program made it.
  struct Adjusted {
    Call call;
    Route route;
    std::vector<std::byte> overflow;  ///< Takes the output's place if that is too small.
  };
  /// For how long nothing has moved.
  struct Stall {
    bool has_moved = true;  ///< Since the engine last looked.
    std::int64_t since = 0;
    std::int64_t next_look_at_logs = 0;  ///< In nanoseconds of standing still.
    std::size_t looks = 0;
  };

  [[nodiscard]] bool is_blocking() const {
    return bound_->prepared->demand.form == CallForm::blocking;
  }
  /// It has begun, and is not yet over.
  [[nodiscard]] bool is_running() const {
    return is_blocking() ? !is_over() : place_in_flight_ != not_in_flight;
  }
  /// It takes the first step too, if `steps`.
  void begin(CallLog& log, IdleTasks& idle, bool steps);
  /// On the thread that starts a call in flight, before any other can move it.
  void keep_mode() {
    const Demand& demand = bound_->prepared->demand;
    if (reduces(demand.collective) &&
        !(demand.operation && is_integer(demand.operation->element))) {
      mode_.emplace();
    }
  }
  /// False if nothing moved.
  bool step();
  [[nodiscard]] bool has_ended() const { return task_ == nullptr; }

  [[nodiscard]] bool can_adopt() const {
    return record_.state.may_adopt && !adjusted_ && !task_->has_begun();
  }
  /// Starts afresh with the root's size.
  void adopt(std::size_t bytes);
  /// Lets peers see that a block which has not come from this rank is empty.
  void log_rounds_begun();
  /// Stops waiting for a block that, by its sender's log, is empty. True if there was one.
  bool forgo_empty_block(Awaited sender, const Records& its_log);

  void start_task();
  Adjusted& adjust();
  void fit_output();
  void retire_task();
  void take_overflow();
  void update_log();
  void end();

  const BoundCall* bound_ = nullptr;
  const Channel* channel_ = nullptr;
  TeamSlots* slots_ = nullptr;
  Task* replacement_ = nullptr;
  const Call* call_ = nullptr;
  const Route* route_ = nullptr;
  /// As at the start of a reduction in flight, which any thread may come to compute.
  std::optional<FloatingPointMode> mode_;

  CallLog* log_ = nullptr;
  IdleTasks* idle_ = nullptr;
  Task* task_ = nullptr;
  CallRecord record_;
  std::optional<std::size_t> place_in_log_;
  Outcome outcome_ = Outcome::done;
  Truncation truncation_;
  ShortTask short_;
  std::unique_ptr<ScheduleTask> schedule_;
  std::unique_ptr<ExchangeTask> exchange_;
  std::unique_ptr<Adjusted> adjusted_;

  Stall stall_;
  int weight_ = 0;
  std::size_t place_in_flight_ = not_in_flight;
  std::atomic<bool> is_over_ = true;
};

}  // namespace tutti
