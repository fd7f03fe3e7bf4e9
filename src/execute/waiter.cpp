#include "execute/waiter.hpp"

#include <sched.h>

namespace tutti {
namespace {

void relax_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

bool Waiter::rest() {
  // A yield takes as long as a slow poll, so the host is driven after fewer of them.
  const long period = watch_.is_oversubscribed ? 16 * poll_weight_ : 2 * eager_polls;
  if (idle_polls_ % period != 0) {
    if (watch_.is_oversubscribed) {
      sched_yield();
    } else {
      relax_processor();
    }
    return false;
  }
  watch_.drive_host();
  // The processors may be shared in ways that we cannot see, as with the program's own threads.
  sched_yield();
  if (watch_.timeout_seconds == 0) {
    return false;
  }
  const auto now = std::chrono::steady_clock::now();
  if (idle_polls_ == period) {
    idle_since_ = now;
  }
  return std::chrono::duration<double>{now - idle_since_}.count() > watch_.timeout_seconds;
}

}  // namespace tutti
