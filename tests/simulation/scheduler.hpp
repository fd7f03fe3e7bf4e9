#pragma once

#include <boost/context/fiber.hpp>
#include <functional>
#include <memory>
#include <string>

#include "dice.hpp"

namespace tutti::test {

/// Runs fibers in an order that only the seed decides, and keeps the simulated time.
class Scheduler {
 public:
  /// A switch takes `tick_nanoseconds`, or longer while nobody gets anywhere.
  Scheduler(std::uint64_t seed, std::int64_t tick_nanoseconds)
      : dice(seed), tick_nanoseconds_(tick_nanoseconds) {}

  void add(std::function<void()> body);
  /// Until all fibers have ended. Returns "" or what went wrong: a fiber's exception, or a hang.
  /// After that the other fibers are stuck, so the process must end without destroying this.
  std::string run();

  /// Lets any fiber go on, which may be this one. Outside `run` it does nothing.
  void yield() { sleep(0); }
  void sleep(std::int64_t nanoseconds);
  /// Waiting fibers poll, so a hang is a long time in which none calls this.
  void note_progress(std::uint64_t what);

  [[nodiscard]] std::int64_t now_nanoseconds() const { return now_nanoseconds_; }
  /// A hash of all switches and all progress.
  [[nodiscard]] std::uint64_t trace() const { return trace_; }

  Dice dice;

 private:
  struct Fiber {
    std::function<void()> body;
    boost::context::stack_context stack;
    boost::context::fiber other_side;  ///< The fiber, or while that runs, the scheduler.
    std::int64_t wakes_at_nanoseconds = 0;
    bool has_ended = false;
  };

  std::size_t choose_next();
  void run_body(Fiber& fiber);

  std::vector<std::unique_ptr<Fiber>> fibers_;
  Fiber* current_ = nullptr;
  std::int64_t tick_nanoseconds_;
  std::int64_t now_nanoseconds_ = 0;
  std::int64_t haste_nanoseconds_ = 0;
  std::size_t vain_switches_ = 0;
  std::uint64_t trace_ = 0;
  std::string failure_;
  // Of the stack that `run` is on.
  const void* home_bottom_ = nullptr;
  std::size_t home_bytes_ = 0;
};

}  // namespace tutti::test
