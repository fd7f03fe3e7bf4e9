#include "mpi/requests.hpp"

#include <sched.h>

#include "abi/abi.hpp"
#include "common/locking.hpp"
#include "mpi/process.hpp"

namespace tutti::mpi {
namespace {

constexpr std::size_t first_index_size = 64;

/// With nothing in flight it comes only now and then, to answer other ranks' questions.
void progress_from_hook() noexcept {
  constexpr unsigned polls_between_rounds = 256;
  static std::atomic<unsigned> polls = 0;
  const unsigned count = polls.load(std::memory_order_relaxed) + 1;
  polls.store(count, std::memory_order_relaxed);
  if (Engine& engine = process.context->engine();
      engine.has_flights() || count % polls_between_rounds == 0) {
    or_abort("a call in flight", [&] { engine.progress(Engine::Caller::native_hook); });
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

Requests::Requests(Context& context)
    : context_(context),
      is_threaded_(context.native().is_threaded),
      has_spare_processor_(!context.engine().is_oversubscribed() &&
                           may_run_on_several_processors()),
      thread_(context.engine(), context.native()),
      index_(&indexes_.emplace_back(first_index_size)) {
  MPI_Request none = MPI_REQUEST_NULL;
  PMPI_Wait(&none, &empty_status_);
  // A rank that is stuck in a native call then still answers the diagnosis' questions.
  if (context.network().transport != nullptr) {
    hook_in();
  }
}

void Requests::hook_in() {
  std::call_once(hooking_, [this] {
    if (!abi::register_progress_hook(progress_from_hook) &&
        context_.native().moves_calls_in_flight) {
      throw std::runtime_error{"the host MPI refused a progress hook"};
    }
  });
}

void Requests::stop() {
  abi::unregister_progress_hook();
  thread_.stop();
}

void Requests::end() {
  has_ended_ = true;
  free_handles_if_unused();
}

/// A callback later in Finalize may yet free a persistent call. Until then all handles stay, lest
/// the native MPI give one's value to a request of its own.
[[gnu::noinline]] void Requests::free_handles_if_unused() {
  if (are_in_use()) {
    return;
  }
  for (const RequestHandle& request : all_) {
    MPI_Request handle = request.handle();
    PMPI_Grequest_complete(handle);
    PMPI_Request_free(&handle);
  }
}

RequestHandle& Requests::take() {
  auto lock = lock_if(is_threaded_, mutex_);
  count_taken(1);
  if (spare_.empty()) [[unlikely]] {
    lock = {};
    return take_another();
  }
  RequestHandle& request = *spare_.back();
  spare_.pop_back();
  return request;
}

/// The native MPI is not called under the lock, since it may call back into completion.hpp.
[[gnu::noinline]] RequestHandle& Requests::take_another() {
  auto lock = lock_if(is_threaded_, mutex_);
  if (!abandoned_.empty()) {
    RequestHandle& oldest = *abandoned_.front();
    abandoned_.pop_front();
    lock = {};
    if (oldest.is_over()) {
      oldest.complete();
      oldest.close();
      return oldest;
    }
    lock = lock_if(is_threaded_, mutex_);
    abandoned_.push_back(&oldest);
  }
  lock = {};
  hook_in();
  MPI_Request handle = new_handle();
  lock = lock_if(is_threaded_, mutex_);
  RequestHandle& request = all_.emplace_back(handle);
  if (4 * all_.size() <= indexes_.back().size()) {
    enter(indexes_.back(), request);
  } else {
    Index& larger = indexes_.emplace_back(4 * indexes_.back().size());
    std::ranges::for_each(all_, [&](RequestHandle& each) { enter(larger, each); });
    index_ = &larger;
  }
  return request;
}

void Requests::enter(Index& index, RequestHandle& request) {
  std::size_t place = place_of(request.handle());
  while (index[place & (index.size() - 1)].request != nullptr) {
    ++place;
  }
  Bucket& bucket = index[place & (index.size() - 1)];
  bucket.handle = request.handle();
  bucket.request = &request;
}

void Requests::start(RequestHandle& request) {
  request.start();
  const Flight* served = request.served();
  if (served == nullptr) {
    return;
  }
  last_label = served->bound().decision().label;
  // Where the hook sees to progress, the thread is only for the overlap of long calls.
  const bool is_long = served->bound().call.bytes > short_message_bytes;
  const bool wants_thread =
      !context_.native().moves_calls_in_flight || (is_long && has_spare_processor_);
  if (wants_thread && context_.engine().has_flights() && !served->needs_native()) {
    thread_.alert();
  }
}

void Requests::give_back(RequestHandle& request) {
  const bool is_active = request.is_active();
  if (!is_active) {
    request.close();
  }
  const auto lock = lock_if(is_threaded_, mutex_);
  count_taken(-1);
  if (is_active) {
    abandoned_.push_back(&request);
  } else {
    spare_.push_back(&request);
  }
  if (has_ended_) [[unlikely]] {
    free_handles_if_unused();
  }
}

}  // namespace tutti::mpi
