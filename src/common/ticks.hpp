#pragma once

#include <chrono>
#include <cstdint>

namespace tutti {

/// The cheapest clock there is: a report must not slow the calls that it counts.
inline std::uint64_t ticks() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
#endif
}

}  // namespace tutti
