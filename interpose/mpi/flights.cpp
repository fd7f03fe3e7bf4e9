#include "mpi/flights.hpp"

#include <sched.h>

#include <tuple>

#include "abi/abi.hpp"
#include "common/locking.hpp"
#include "mpi/repeat.hpp"

namespace tutti::mpi {
namespace {

constexpr std::size_t first_index_size = 64;

Engine* hooked_engine = nullptr;

void attend_from_hook() noexcept {
  or_abort("a call in flight", [] { hooked_engine->attend_from_native(); });
}

/// MPICH's Finalize waits for the hook to end before Tutti hears of it. So it ends by itself, and
/// what is still in flight then is left to the thread.
void step_in_from_hook() noexcept {
  constexpr int most_vain_calls = 1 << 18;
  static std::atomic<int> vain_calls = 0;
  const bool has_moved = or_abort("a call in flight", [] { return hooked_engine->step_in(); });
  const int vain = has_moved ? 0 : vain_calls.load(std::memory_order_relaxed) + 1;
  const bool is_over = !hooked_engine->has_flights() || vain == most_vain_calls;
  vain_calls.store(is_over ? 0 : vain, std::memory_order_relaxed);
  if (is_over) {
    abi::unregister_progress_hook();
  }
}

bool may_run_on_several_processors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) > 1;
}

MPI_Request new_handle() {
  MPI_Request handle = MPI_REQUEST_NULL;
  require_success(
      PMPI_Grequest_start([](void*, MPI_Status*) { return int{MPI_SUCCESS}; },
                          [](void*) { return int{MPI_SUCCESS}; },
                          // A collective cannot be cancelled.
                          [](void*, int) { return int{MPI_ERR_REQUEST}; }, nullptr, &handle),
      "MPI_Grequest_start");
  return handle;
}

}  // namespace

Flights::Flights(Context& context)
    : context_(context),
      is_threaded_(context.native().is_threaded),
      may_call_from_hook_(abi::may_call_from_progress_hook()),
      has_spare_processor_(!context.engine().is_oversubscribed() &&
                           may_run_on_several_processors()),
      thread_(context.engine(), context.native()),
      index_(&indexes_.emplace_back(first_index_size)) {
  hooked_engine = &context.engine();
  MPI_Request none = MPI_REQUEST_NULL;
  PMPI_Wait(&none, &empty_status_);
  // A rank that is stuck in a native call then still answers the diagnosis' questions.
  if (context.network().transport != nullptr) {
    hook_in();
  }
}

void Flights::hook_in() {
  std::call_once(hooking_, [this] {
    if (may_call_from_hook_ && !abi::register_progress_hook(attend_from_hook)) {
      throw std::runtime_error{"the host MPI refused a progress hook"};
    }
    is_hooked_ = context_.native().moves_calls_in_flight;
  });
}

void Flights::stop() {
  is_hooked_ = false;
  abi::unregister_progress_hook();
  thread_.stop();
}

void Flights::end() {
  has_ended_ = true;
  free_handles_if_unused();
}

/// A callback later in Finalize may yet free a persistent call. Until then all handles stay, lest
/// the native MPI give one's value to a request of its own.
void Flights::free_handles_if_unused() {
  if (are_in_use()) {
    return;
  }
  for (const Flight& flight : all_) {
    MPI_Request handle = flight.handle();
    PMPI_Grequest_complete(handle);
    PMPI_Request_free(&handle);
  }
}

std::string_view Flights::objection_to(const PlannedCall& planned, const Team& team) const {
  if (context_.native().moves_calls_in_flight || team.size() == 1) {
    return {};
  }
  if (team.channel().wire != nullptr && context_.network().wire != Wire::fabric) {
    return "between hosts without libfabric, this MPI has no way to move a call while a rank is in "
           "another function";
  }
  return planned.call.reducer.user_op != nullptr
             ? "this MPI has no way to apply a program's op while a rank is in another function"
             : "";
}

Flight& Flights::take() {
  auto lock = lock_if(is_threaded_, mutex_);
  count_taken(1);
  if (spare_.empty()) [[unlikely]] {
    lock = {};
    return take_another();
  }
  Flight& flight = *spare_.back();
  spare_.pop_back();
  return flight;
}

/// The native MPI is not called under the lock, since it may call back into completion.hpp.
[[gnu::noinline]] Flight& Flights::take_another() {
  auto lock = lock_if(is_threaded_, mutex_);
  if (const auto landed = std::ranges::find_if(abandoned_, &Flight::has_landed);
      landed != abandoned_.end()) {
    Flight& flight = **landed;
    abandoned_.erase(landed);
    lock = {};
    flight.complete();
    flight.close();
    return flight;
  }
  lock = {};
  hook_in();
  MPI_Request handle = new_handle();
  lock = lock_if(is_threaded_, mutex_);
  Flight& flight = all_.emplace_back(handle);
  if (4 * all_.size() <= indexes_.back().size()) {
    enter(indexes_.back(), flight);
  } else {
    Index& larger = indexes_.emplace_back(4 * indexes_.back().size());
    std::ranges::for_each(all_, [&](Flight& each) { enter(larger, each); });
    index_ = &larger;
  }
  return flight;
}

void Flights::enter(Index& index, Flight& flight) {
  std::size_t place = place_of(flight.handle());
  while (index[place & (index.size() - 1)].flight != nullptr) {
    ++place;
  }
  Slot& slot = index[place & (index.size() - 1)];
  slot.handle = flight.handle();
  slot.flight = &flight;
}

void Flights::start(Flight& flight) {
  const std::uint64_t start = flight.counter != nullptr ? ticks() : 0;
  flight.start();
  if (flight.planned() == nullptr) {
    return;
  }
  const PlannedCall& planned = *flight.planned();
  if (!flight.needs_native() && !flight.has_landed()) {
    // A short call seldom needs anything of a rank after its start.
    const bool is_long = planned.call.bytes > short_message_bytes;
    // Where the hook sees to progress, the thread is only for overlap.
    if (!is_hooked() || (is_long && has_spare_processor_)) {
      thread_.alert();
    }
    if (!may_call_from_hook_ && is_long) {
      std::ignore = abi::register_progress_hook(step_in_from_hook);
    }
  }
  context_.count_served();
  last_label = planned.decision->label;
  if (flight.counter != nullptr) {
    const std::uint64_t end = ticks();
    flight.counter->add(planned.call.bytes, end - start);
    context_.keep_report_fresh(end);
  }
}

void Flights::give_back(Flight& flight) {
  const bool is_active = flight.is_active();
  if (!is_active) {
    flight.close();
  }
  const auto lock = lock_if(is_threaded_, mutex_);
  count_taken(-1);
  (is_active ? abandoned_ : spare_).push_back(&flight);
  if (has_ended_) [[unlikely]] {
    free_handles_if_unused();
  }
}

}  // namespace tutti::mpi
