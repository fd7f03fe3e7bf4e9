#pragma once

#include <cstdint>

namespace tutti {

/// The clock and the scheduler, which a simulation replaces. Any thread may call.
class System {
 public:
  virtual ~System() = default;

  /// From an arbitrary start. It does no floating-point arithmetic.
  virtual std::int64_t now_nanoseconds() = 0;
  /// Lets another thread or process have the processor.
  virtual void yield() = 0;
  /// Sleeps for a moment.
  virtual void nap() = 0;
};

/// It is never destroyed.
System& real_system();

}  // namespace tutti
