#pragma once

#include "fake_mpi.hpp"
#include "runtime/context.hpp"
#include "scenario.hpp"
#include "scheduler.hpp"

namespace tutti::test {

/// A rank's own clock, which may leap ahead of the others'. Any reading may switch fibers.
class SimulatedSystem final : public System {
 public:
  explicit SimulatedSystem(Scheduler& scheduler) : scheduler_(scheduler) {}

  std::int64_t now_nanoseconds() override;
  void yield() override { scheduler_.yield(); }
  void nap() override { scheduler_.sleep(50'000); }

  /// The clock leaps by so much after one of its next few readings, as if within a call.
  void plan_leap(std::int64_t nanoseconds) { planned_leap_nanoseconds_ = nanoseconds; }

 private:
  Scheduler& scheduler_;
  std::int64_t lead_nanoseconds_ = 0;
  std::int64_t planned_leap_nanoseconds_ = 0;
};

/// What the threads of one rank share.
class Process {
 public:
  Process(const Scenario& scenario, Scheduler& scheduler, FakeJob& job, int rank);

  /// Stands in for Tutti's progress thread, until the program's threads have ended.
  void move_flights();
  /// The last of the program's threads goes through Finalize.
  void end_thread();

  SimulatedSystem system;
  FakeMpi native;
  std::unique_ptr<Context> context;

 private:
  Scheduler& scheduler_;
  std::int64_t tick_nanoseconds_;
  std::size_t running_threads_;
  unsigned polls_ = 0;
};

}  // namespace tutti::test
