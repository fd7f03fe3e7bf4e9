#include "mpi/completion.hpp"

#include <memory_resource>
#include <span>

#include "mpi/held_ops.hpp"
#include "mpi/process.hpp"

namespace tutti::mpi::completion {
namespace {

constexpr const char* doing = "a call in flight";

Requests& all_requests() { return *process.requests; }
Engine& engine() { return all_requests().context().engine(); }

RequestHandle* own_at(const MPI_Request* request) {
  return request != nullptr ? all_requests().find(*request) : nullptr;
}

bool is_ours(MPI_Request request) { return all_requests().find(request) != nullptr; }

bool has_ours(int count, const MPI_Request* requests) {
  return count > 0 && requests != nullptr && std::any_of(requests, requests + count, is_ours);
}

MPI_Status* status_at(MPI_Status* statuses, int index) {
  return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses + index;
}

void clear(MPI_Status* status) {
  if (status != MPI_STATUS_IGNORE) {
    const int error = status->MPI_ERROR;
    *status = all_requests().empty_status();
    status->MPI_ERROR = error;
  }
}

/// Tells the program of a call that is over, or is not active. With no `request`, the call
/// stays as it is.
int deliver(RequestHandle& own, MPI_Request* request, MPI_Status* status) {
  clear(status);
  if (request == nullptr || !own.is_active()) {
    return MPI_SUCCESS;
  }
  const int error = own.complete();
  if (!own.is_persistent()) {
    *request = MPI_REQUEST_NULL;
    or_abort(doing, [&] { all_requests().give_back(own); });
  }
  return error;
}

void wait_for(RequestHandle& own) {
  or_abort(doing, [&] { own.wait(); });
}

bool test(RequestHandle& own) {
  return or_abort(doing, [&] { return own.test(); });
}

/// Before a native function: one round of what a hook would do within it. The thread does the rest.
void stand_in_for_hook() {
  if (engine().has_flights() && !all_requests().context().native().moves_calls_in_flight) {
    or_abort(doing, [] { engine().progress(Engine::Caller::native_hook); });
  }
}

/// An array with some of our requests in it. The native MPI gets a copy, with nulls in their place.
class Mixed {
 public:
  /// `completes` is false for the functions that only ask for a status.
  [[gnu::noinline]] Mixed(int count, MPI_Request* requests, bool completes)
      : count_(count),
        requests_(requests),
        completes_(completes),
        natives_(requests, requests + count, &room_) {
    ours_.reserve(natives_.size());
    for (int index = 0; index < count; ++index) {
      if (RequestHandle* own = all_requests().find(requests[index])) {
        ours_.push_back({index, own});
        natives_[static_cast<std::size_t>(index)] = MPI_REQUEST_NULL;
      } else {
        has_natives_ = has_natives_ || requests[index] != MPI_REQUEST_NULL;
      }
    }
  }

  template <typename Native>
  [[gnu::noinline]] int wait_all(Native native, MPI_Status* statuses) {
    // The native ones come first, as some move only while they are waited for. Ours move meanwhile,
    // as within any other function of MPI.
    if (has_natives_) {
      stand_in_for_hook();
    }
    const int error = needs_native_for(statuses) ? call(native, statuses) : MPI_SUCCESS;
    for (const Ours& each : ours_) {
      wait_for(*each.own);
      if (statuses != MPI_STATUSES_IGNORE) {
        statuses[each.index].MPI_ERROR = MPI_SUCCESS;
      }
    }
    return deliver_all(error, statuses);
  }

  template <typename Native>
  int test_all(Native native, int* flag, MPI_Status* statuses) {
    if (!std::ranges::all_of(ours_, [](const Ours& each) { return test(*each.own); })) {
      // Some native requests move only when they are tested. Ours are never complete to the native
      // MPI, so with them in the array it completes no other, unless that has failed.
      *flag = 0;
      return has_natives_ ? native(count_, requests_, flag, statuses) : MPI_SUCCESS;
    }
    *flag = 1;
    // Without statuses, MPICH takes a long array that ends in nulls to hold only sends and
    // receives.
    std::pmr::vector<MPI_Status> unwanted{
        statuses == MPI_STATUSES_IGNORE && has_natives_ ? natives_.size() : 0, &room_};
    const int error = needs_native_for(statuses)
                          ? call(native, flag, unwanted.empty() ? statuses : unwanted.data())
                          : MPI_SUCCESS;
    return *flag != 0 ? deliver_all(error, statuses) : error;
  }

  template <typename Native>
  int test_any(Native native, int* index, int* flag, MPI_Status* status) {
    move_unless_any_is_over();
    if (const auto news = std::ranges::find_if(ours_, is_news); news != ours_.end()) {
      *index = news->index;
      *flag = 1;
      return deliver_at(*news, status);
    }
    *index = MPI_UNDEFINED;
    const int error =
        has_natives_ || !is_any_active() ? call(native, index, flag, status) : MPI_SUCCESS;
    if (*index == MPI_UNDEFINED && is_any_active()) {
      *flag = 0;
    }
    return error;
  }

  template <typename Native>
  int test_some(Native native, int* done, int* indices, MPI_Status* statuses) {
    move_unless_any_is_over();
    *done = MPI_UNDEFINED;
    int error = has_natives_ ? call(native, done, indices, statuses) : MPI_SUCCESS;
    if (*done == MPI_UNDEFINED && is_any_active()) {
      *done = 0;
    }
    for (const Ours& each : ours_) {
      if (is_news(each)) {
        const int place = (*done)++;
        indices[place] = each.index;
        note(deliver_at(each, status_at(statuses, place)), place, *done, statuses, error);
      }
    }
    return error;
  }

 private:
  struct Ours {
    int index;
    RequestHandle* own;
  };

  static bool is_news(const Ours& each) { return each.own->is_active() && each.own->is_over(); }
  [[nodiscard]] bool is_any_active() const {
    return std::ranges::any_of(ours_, &RequestHandle::is_active, &Ours::own);
  }
  /// It also gives the null requests their statuses.
  [[nodiscard]] bool needs_native_for(const MPI_Status* statuses) const {
    return has_natives_ || (statuses != MPI_STATUSES_IGNORE && ours_.size() != natives_.size());
  }
  void move_unless_any_is_over() const {
    if (std::ranges::none_of(ours_, is_news)) {
      or_abort(doing, [&] {
        // A round moves only a few calls, and a look at the whole array costs as much as a step of
        // each.
        for (std::size_t round = 1; round < ours_.size(); ++round) {
          engine().progress(Engine::Caller::tester);
        }
        engine().test(nullptr);
      });
    }
  }

  template <typename Native, typename... Rest>
  int call(Native native, Rest... rest) {
    const int error = native(count_, natives_.data(), rest...);
    auto ours = ours_.begin();
    for (int index = 0; completes_ && index < count_; ++index) {
      if (ours != ours_.end() && ours->index == index) {
        ++ours;
      } else {
        requests_[index] = natives_[static_cast<std::size_t>(index)];
      }
    }
    return error;
  }

  int deliver_at(const Ours& each, MPI_Status* status) {
    return deliver(*each.own, completes_ ? &requests_[each.index] : nullptr, status);
  }

  int deliver_all(int error, MPI_Status* statuses) {
    for (const Ours& each : ours_) {
      note(deliver_at(each, status_at(statuses, each.index)), each.index, count_, statuses, error);
    }
    return error;
  }

  /// The statuses' errors are set only if one of them is an error, and then all are.
  static void note(int own_error, int place, int filled, MPI_Status* statuses, int& error) {
    if (own_error == MPI_SUCCESS && error == MPI_SUCCESS) {
      return;
    }
    if (statuses != MPI_STATUSES_IGNORE) {
      for (int index = 0; error == MPI_SUCCESS && index < filled; ++index) {
        statuses[index].MPI_ERROR = MPI_SUCCESS;
      }
      statuses[place].MPI_ERROR = own_error;
    }
    error = error == MPI_SUCCESS ? MPI_ERR_IN_STATUS : error;
  }

  int count_;
  MPI_Request* requests_;
  bool completes_;
  bool has_natives_ = false;
  std::array<std::byte, 1024> bytes_;
  std::pmr::monotonic_buffer_resource room_{bytes_.data(), bytes_.size()};
  std::pmr::vector<MPI_Request> natives_;
  std::pmr::vector<Ours> ours_{&room_};
};

/// If it returns false, the native function gets the call as it is.
bool is_ours_to_test(int count, const MPI_Request* requests, const int* result) {
  return (result != nullptr && has_ours(count, requests)) || (stand_in_for_hook(), false);
}

int start_own(RequestHandle& own) {
  if (!own.is_persistent() || own.is_active() || all_requests().has_ended()) {
    return raise_error(MPI_COMM_WORLD, MPI_ERR_REQUEST);
  }
  or_abort(doing, [&] { all_requests().start(own); });
  return MPI_SUCCESS;
}

using NextAll = int (*)(int, MPI_Request*, int*, MPI_Status*);
using NextAnyOrSome = int (*)(int, MPI_Request*, int*, int*, MPI_Status*);

}  // namespace

[[gnu::flatten]] int Wait(int (*next)(MPI_Request*, MPI_Status*), MPI_Request* request,
                          MPI_Status* status) {
  if (RequestHandle* own = own_at(request)) {
    wait_for(*own);
    return deliver(*own, request, status);
  }
  stand_in_for_hook();
  return next(request, status);
}

[[gnu::flatten]] int Waitall(int (*next)(int, MPI_Request*, MPI_Status*), int count,
                             MPI_Request* requests, MPI_Status* statuses) {
  // The commonest case needs no copy of the array.
  if (statuses == MPI_STATUSES_IGNORE && count > 0 && requests != nullptr &&
      std::all_of(requests, requests + count, is_ours)) {
    int error = MPI_SUCCESS;
    for (MPI_Request& request : std::span{requests, requests + count}) {
      RequestHandle& own = *all_requests().find(request);
      wait_for(own);
      error = deliver(own, &request, MPI_STATUS_IGNORE) != MPI_SUCCESS ? MPI_ERR_IN_STATUS : error;
    }
    return error;
  }
  if (has_ours(count, requests)) {
    return Mixed{count, requests, true}.wait_all(next, statuses);
  }
  stand_in_for_hook();
  return next(count, requests, statuses);
}

int Waitany(NextAll next, int count, MPI_Request* requests, int* index, MPI_Status* status) {
  if (index == nullptr || !has_ours(count, requests)) {
    stand_in_for_hook();
    return next(count, requests, index, status);
  }
  Mixed mixed{count, requests, true};
  int error = MPI_SUCCESS;
  for (int flag = 0; flag == 0 && error == MPI_SUCCESS;) {
    error = mixed.test_any(PMPI_Testany, index, &flag, status);
  }
  return error;
}

int Waitsome(NextAnyOrSome next, int count, MPI_Request* requests, int* done, int* indices,
             MPI_Status* statuses) {
  if (done == nullptr || !has_ours(count, requests)) {
    stand_in_for_hook();
    return next(count, requests, done, indices, statuses);
  }
  Mixed mixed{count, requests, true};
  int error = MPI_SUCCESS;
  for (*done = 0; *done == 0 && error == MPI_SUCCESS;) {
    error = mixed.test_some(PMPI_Testsome, done, indices, statuses);
  }
  return error;
}

int Test(int (*next)(MPI_Request*, int*, MPI_Status*), MPI_Request* request, int* flag,
         MPI_Status* status) {
  if (!is_ours_to_test(1, request, flag)) {
    return next(request, flag, status);
  }
  RequestHandle& own = *own_at(request);
  *flag = test(own) ? 1 : 0;
  return *flag != 0 ? deliver(own, request, status) : MPI_SUCCESS;
}

int Request_get_status(int (*next)(MPI_Request, int*, MPI_Status*), MPI_Request request, int* flag,
                       MPI_Status* status) {
  if (!is_ours_to_test(1, &request, flag)) {
    return next(request, flag, status);
  }
  RequestHandle& own = *own_at(&request);
  *flag = test(own) ? 1 : 0;
  return *flag != 0 ? deliver(own, nullptr, status) : MPI_SUCCESS;
}

int Testall(NextAll next, int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  return is_ours_to_test(count, requests, flag)
             ? Mixed{count, requests, true}.test_all(next, flag, statuses)
             : next(count, requests, flag, statuses);
}

int Request_get_status_all(NextAll next, int count, MPI_Request* requests, int* flag,
                           MPI_Status* statuses) {
  return is_ours_to_test(count, requests, flag)
             ? Mixed{count, requests, false}.test_all(next, flag, statuses)
             : next(count, requests, flag, statuses);
}

int Testany(NextAnyOrSome next, int count, MPI_Request* requests, int* index, int* flag,
            MPI_Status* status) {
  return is_ours_to_test(count, requests, flag)
             ? Mixed{count, requests, true}.test_any(next, index, flag, status)
             : next(count, requests, index, flag, status);
}

int Request_get_status_any(NextAnyOrSome next, int count, MPI_Request* requests, int* index,
                           int* flag, MPI_Status* status) {
  return is_ours_to_test(count, requests, flag)
             ? Mixed{count, requests, false}.test_any(next, index, flag, status)
             : next(count, requests, index, flag, status);
}

int Testsome(NextAnyOrSome next, int count, MPI_Request* requests, int* done, int* indices,
             MPI_Status* statuses) {
  return is_ours_to_test(count, requests, done)
             ? Mixed{count, requests, true}.test_some(next, done, indices, statuses)
             : next(count, requests, done, indices, statuses);
}

int Request_get_status_some(NextAnyOrSome next, int count, MPI_Request* requests, int* done,
                            int* indices, MPI_Status* statuses) {
  return is_ours_to_test(count, requests, done)
             ? Mixed{count, requests, false}.test_some(next, done, indices, statuses)
             : next(count, requests, done, indices, statuses);
}

[[gnu::flatten]] int Start(int (*next)(MPI_Request*), MPI_Request* request) {
  RequestHandle* own = own_at(request);
  return own != nullptr ? start_own(*own) : next(request);
}

int Startall(int (*next)(int, MPI_Request*), int count, MPI_Request* requests) {
  if (!has_ours(count, requests)) {
    return next(count, requests);
  }
  int error = MPI_SUCCESS;
  for (int index = 0; index < count && error == MPI_SUCCESS; ++index) {
    RequestHandle* own = all_requests().find(requests[index]);
    error = own != nullptr ? start_own(*own) : next(1, &requests[index]);
  }
  return error;
}

int Request_free(int (*next)(MPI_Request*), MPI_Request* request) {
  RequestHandle* own = own_at(request);
  if (own == nullptr) {
    return next(request);
  }
  *request = MPI_REQUEST_NULL;
  or_abort(doing, [&] { all_requests().give_back(*own); });
  return MPI_SUCCESS;
}

int Op_free(int (*next)(MPI_Op*), MPI_Op* op) {
  if (op == nullptr || !free_op_later(*op)) {
    return next(op);
  }
  *op = MPI_OP_NULL;
  return MPI_SUCCESS;
}

}  // namespace tutti::mpi::completion
