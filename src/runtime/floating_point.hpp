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

}  // namespace tutti
