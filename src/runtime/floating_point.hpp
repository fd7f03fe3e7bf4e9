#pragma once

#include <cfenv>

namespace tutti {

/// Keeps Tutti's own arithmetic apart from the program's floating-point environment: its traps
/// would fire, and ranks that round differently would choose differently.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&programs_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&programs_); }

 private:
  std::fenv_t programs_{};
};

/// How a thread rounds, flushes denormals and traps.
class FloatingPointMode {
 public:
  static FloatingPointMode of_this_thread() {
    FloatingPointMode mode;
    fegetmode(&mode.bits_);
    return mode;
  }

  /// Runs `action` in this mode, whatever that of the calling thread is.
  template <typename Action>
  auto during(Action action) const {
    struct Restorer {
      FloatingPointMode callers = of_this_thread();
      ~Restorer() { fesetmode(&callers.bits_); }
    } const restorer;
    fesetmode(&bits_);
    return action();
  }

 private:
  femode_t bits_{};
};

}  // namespace tutti
