#pragma once

#include <atomic>
#include <chrono>
#include <memory>

#include "execute/exchange_task.hpp"
#include "execute/schedule_task.hpp"
#include "runtime/floating_point.hpp"
#include "runtime/planner.hpp"

namespace tutti {

class Team;

enum class Outcome : std::uint8_t {
  done,
  truncated,  ///< Done, but a block did not fit its room.
  native,     ///< The caller is to make the call on the native MPI.
};

/// Tasks between calls. The process keeps them, so memory does not grow with communicators.
struct IdleTasks {
  std::vector<std::unique_ptr<ScheduleTask>> schedules;
  std::vector<std::unique_ptr<ExchangeTask>> exchanges;
};

/// A call in flight: its task, its record in the log, and what comes of a size that differs from
/// the root's. Only the engine moves it, under its lock. The team and the planned call outlive it.
class Request {
 public:
  /// With `slots`, this rank has raised its flag there.
  Request(const Team& team, const PlannedCall& planned, const Channel& channel,
          TeamSlots* slots = nullptr)
      : team_(team), planned_(&planned), channel_(channel), slots_(slots) {}
  enum class Given : std::uint8_t {
    nothing,
    started_task,  ///< The call's own, which may even be done.
    named_wait,    ///< Another that goes under the call's name, and leaves no record.
  };
  Request(const Team& team, const PlannedCall& planned, const Channel& channel, Task& task,
          Given given)
      : team_(team), planned_(&planned), channel_(channel), task_(&task), given_(given) {}

  /// Makes one that has landed ready for another call of its team, by the same wire.
  void renew(const PlannedCall& planned, const Channel& channel) {
    planned_ = &planned;
    copy_by_words(channel_.number, channel.number);
    channel_.call = channel.call;
    mode_ = FloatingPointMode::of_this_thread();
    given_ = Given::nothing;
    outcome_ = Outcome::done;
    adjusted_.reset();
    stall.polls = 0;
    stall.is_timed = false;
    flight.next_queued = nullptr;
    flight.has_landed.store(false, std::memory_order_relaxed);
  }
  /// Shows this rank's data in a call that has `flags`, ahead of `begin`.
  void post_early() {
    task_ = &short_;
    given_ = Given::started_task;
    flight.is_early = true;
    short_.start_and_post(planned_->call, channel_);
  }
  /// True if that call is over within so many polls. It then needs no `begin`.
  bool finish_early(CallLog& log, int polls) {
    for (; !short_.is_done(); in_own_mode([this] { return short_.progress(); })) {
      if (--polls < 0) {
        return false;
      }
    }
    log.append({channel_.call,
                channel_.number,
                planned_->kind,
                planned_->call.bytes,
                {Path::short_task, false, false, true}});
    task_ = nullptr;
    flight.is_early = false;
    return true;
  }
  void begin(CallLog& log, IdleTasks& idle, bool is_blocking);
  /// False if nothing moved.
  bool progress() {
    const bool has_moved = in_own_mode([this] { return task_->progress(); });
    if (task_->is_done()) {
      end();
    }
    return has_moved;
  }
  [[nodiscard]] bool is_done() const { return task_ == nullptr; }
  [[nodiscard]] Outcome outcome() const { return outcome_; }
  [[nodiscard]] bool has_used_slots() const { return slots_ != nullptr && short_.uses_slots(); }

  [[nodiscard]] const PlannedCall& planned() const { return *planned_; }
  [[nodiscard]] const Channel& channel() const { return channel_; }
  [[nodiscard]] const CallRecord& record() const { return record_; }
  [[nodiscard]] Task& task() const { return *task_; }

  [[nodiscard]] bool can_adopt() const {
    return record_.state.may_adopt && !adjusted_ && !task_->has_begun();
  }
  /// Starts afresh with the root's size.
  void adopt(std::size_t bytes);
  /// Lets peers see that a block which has not come from this rank is empty.
  void log_rounds_begun() {
    record_.state.rounds_begun = task_->rounds_begun();
    log_->update(place_in_log_, record_);
  }

  /// For the engine: how long nothing has moved.
  struct Stall {
    long polls = 0;
    bool is_timed = false;
    std::chrono::steady_clock::time_point since;
    double next_look_seconds = 0;
    std::size_t looks = 0;
  } stall;

  /// For the engine, of a request that it was given to `start`.
  struct Flight {
    bool is_started = false;
    bool needs_native = false;
    bool is_early = false;  ///< It has posted, but not begun.
    int weight = 0;
    Request* next_queued = nullptr;
    /// Once this is set, the engine touches the request no more.
    std::atomic<bool> has_landed = false;
  } flight;

 private:
  /// The call as it runs, where that is not as the program made it.
  struct Adjusted {
    PlannedCall planned;
    UserBuffer room;                  ///< The program's output.
    std::vector<std::byte> overflow;  ///< Takes its place if it is too small.
  };

  template <typename Step>
  bool in_own_mode(Step step) const {
    return reduces(planned_->call.collective) ? mode_.during(step) : step();
  }
  void start_task();
  const Call& with_fitting_output();
  void retire_task();
  void end();
  void truncate(const Truncation& truncation);

  const Team& team_;
  const PlannedCall* planned_;
  Channel channel_;
  TeamSlots* slots_ = nullptr;
  Task* task_ = nullptr;
  Given given_ = Given::nothing;
  FloatingPointMode mode_ = FloatingPointMode::of_this_thread();  ///< At the call's start.
  Outcome outcome_ = Outcome::done;
  CallLog* log_ = nullptr;
  IdleTasks* idle_ = nullptr;
  CallRecord record_;
  std::size_t place_in_log_ = 0;
  ShortTask short_;
  std::unique_ptr<ScheduleTask> schedule_;
  std::unique_ptr<ExchangeTask> exchange_;
  std::unique_ptr<Adjusted> adjusted_;
};

}  // namespace tutti
