#pragma once

#include <cfenv>
#include <cstring>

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
  /// The calling thread's.
  FloatingPointMode() { fegetmode(&bits_); }

  /// Runs `step` in this mode, whatever that of the calling thread is.
  template <typename Step>
  auto during(Step step) const {
    const FloatingPointMode callers;
    // Setting a mode takes as long as a short call.
    if (std::memcmp(&callers.bits_, &bits_, sizeof bits_) == 0) {
      return step();
    }
    fesetmode(&bits_);
    const auto result = step();
    fesetmode(&callers.bits_);
    return result;
  }

 private:
  femode_t bits_{};
};

}  // namespace tutti
