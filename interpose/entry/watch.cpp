#include "entry/watch.hpp"

#include "entry/words.hpp"
#include "mpi/process.hpp"

namespace tutti::mpi {
namespace {

static_assert(int{tutti_role_collective} == static_cast<int>(Role::collective) &&
              int{tutti_role_start} == static_cast<int>(Role::start) &&
              int{tutti_role_wait} == static_cast<int>(Role::wait) &&
              int{tutti_role_poll} == static_cast<int>(Role::poll) &&
              int{tutti_role_other} == static_cast<int>(Role::other));

/// A program's error handler may throw through the call.
class Outermost {
 public:
  explicit Outermost(const void* caller) { current_call = {.caller = caller}; }
  ~Outermost() { current_call.caller = nullptr; }
  Outermost(const Outermost&) = delete;
  Outermost& operator=(const Outermost&) = delete;
};

}  // namespace

int watch(const tutti_watched_call* call) {
  // A binding, a tool or Tutti itself makes further calls within the program's.
  if (current_call.caller != nullptr || !process.is_timing) {
    return call_with_words(call->next, call->arguments);
  }
  const Outermost outermost{call->return_address};
  const std::uint64_t start = ticks();
  const int result = call_with_words(call->next, call->arguments);
  const std::uint64_t end = ticks();
  or_abort("timing a call", [&] {
    process.context->note_call({call->symbol, static_cast<Role>(call->role), start, end});
  });
  return result;
}

}  // namespace tutti::mpi
