// Every function that starts or completes requests.
#include <array>
#include <thread>
#include <utility>

#include "operation.hpp"

namespace suite {
namespace {

void require_success(int error) { require(error == MPI_SUCCESS, "a request function failed"); }

/// MPICH takes its own persistent collectives to be active for ever, and its MPI_Testall reports
/// an error for them.
bool is_mishandled_natively([[maybe_unused]] const Operation* operation) {
#ifdef OPEN_MPI
  return false;
#else
  return operation != nullptr && operation->is_persistent &&
         operation->kind == Operation::Kind::collective && !operation->is_served;
#endif
}

/// The program's array: operations among null handles. A persistent one stays in it when complete.
class RequestArray {
 public:
  RequestArray(const Operations& operations, Dice& own) : wants_statuses_(own.one_in(2)) {
    for (const std::unique_ptr<Operation>& operation : operations) {
      if (own.one_in(8)) {
        active_.push_back(nullptr);
        handles_.push_back(MPI_REQUEST_NULL);
      }
      active_.push_back(operation.get());
      handles_.push_back(operation->request);
    }
#ifndef OPEN_MPI
    // MPICH's MPI_Testall without statuses takes all requests to be of the kinds of the last 64.
    const auto is_served = [](const auto& operation) { return operation->is_served; };
    wants_statuses_ =
        wants_statuses_ || (size() > 64 && std::ranges::none_of(operations, is_served));
#endif
    statuses_.resize(handles_.size());
    indices_.resize(handles_.size());
  }

  [[nodiscard]] bool is_complete() const { return first_active() == size(); }

  void wait() {
    const int index = first_active();
    require_success(MPI_Wait(handle(index), status()));
    finish(index, 0);
  }

  void test() {
    const int index = first_active();
    int is_done = 0;
    require_success(MPI_Test(handle(index), &is_done, status()));
    if (is_done != 0) {
      finish(index, 0);
    }
  }

  void get_status() {
    const int index = first_active();
#ifndef OPEN_MPI
    // In this function MPICH does not move a file's request, and MPICH 5 uses up the status of a
    // persistent receive.
    if (const Operation& operation = *active_[static_cast<std::size_t>(index)];
        operation.kind == Operation::Kind::file_access ||
        (operation.is_persistent && operation.kind == Operation::Kind::other)) {
      test();
      return;
    }
#endif
    int is_done = 0;
    require_success(MPI_Request_get_status(*handle(index), &is_done, status()));
    if (is_done != 0) {
      collect(index);
    }
  }

  void wait_all() {
    require_success(MPI_Waitall(size(), handles_.data(), statuses()));
    finish_all();
  }

  void test_all() {
    if (std::ranges::any_of(active_, is_mishandled_natively)) {
      test_some();
      return;
    }
    int are_done = 0;
    require_success(MPI_Testall(size(), handles_.data(), &are_done, statuses()));
    if (are_done != 0) {
      finish_all();
    }
  }

  void wait_any() {
    int index = MPI_UNDEFINED;
    require_success(MPI_Waitany(size(), handles_.data(), &index, status()));
    finish(index, 0);
  }

  void test_any() {
    int index = MPI_UNDEFINED;
    int is_done = 0;
    require_success(MPI_Testany(size(), handles_.data(), &index, &is_done, status()));
    if (is_done != 0) {
      finish(index, 0);
    }
  }

  void wait_some() {
    int count = 0;
    require_success(MPI_Waitsome(size(), handles_.data(), &count, indices_.data(), statuses()));
    require(count != 0, "MPI_Waitsome completed nothing");
    finish_some(count);
  }

  void test_some() {
    int count = 0;
    require_success(MPI_Testsome(size(), handles_.data(), &count, indices_.data(), statuses()));
    finish_some(count);
  }

  void require_nothing_active() {
    int index = 0;
    require_success(MPI_Waitany(size(), handles_.data(), &index, status()));
    require(index == MPI_UNDEFINED, "MPI_Waitany completed a request that was not active");
  }

 private:
  [[nodiscard]] int size() const { return static_cast<int>(handles_.size()); }
  [[nodiscard]] int first_active() const {
    const auto is_active = [](const Operation* operation) { return operation != nullptr; };
    return static_cast<int>(std::ranges::find_if(active_, is_active) - active_.begin());
  }
  MPI_Request* handle(int index) { return &handles_[static_cast<std::size_t>(index)]; }
  MPI_Status* status() { return wants_statuses_ ? statuses_.data() : MPI_STATUS_IGNORE; }
  MPI_Status* statuses() { return wants_statuses_ ? statuses_.data() : MPI_STATUSES_IGNORE; }

  /// A request that was said to be complete.
  void collect(int index) {
    int is_done = 0;
    require_success(MPI_Test(handle(index), &is_done, status()));
    require(is_done != 0, "a request is no longer complete");
    finish(index, 0);
  }

  void finish(int index, std::size_t status_index) {
    require(index >= 0 && index < size(), "an active request was overlooked");
    Operation* operation = std::exchange(active_[static_cast<std::size_t>(index)], nullptr);
    require(operation != nullptr, "a request that was not active has completed");
    require(*handle(index) == (operation->is_persistent ? operation->request : MPI_REQUEST_NULL),
            "a handle is wrong once it is complete");
    operation->request = *handle(index);
    if (is_mishandled_natively(operation)) {
      *handle(index) = MPI_REQUEST_NULL;
    }
    operation->check(wants_statuses_ ? &statuses_[status_index] : nullptr);
  }

  void finish_all() {
    for (std::size_t index = 0; index < active_.size(); ++index) {
      if (active_[index] != nullptr) {
        finish(static_cast<int>(index), index);
      }
    }
  }

  void finish_some(int count) {
    require(count != MPI_UNDEFINED, "an active request was overlooked");
    for (std::size_t nth = 0; nth < static_cast<std::size_t>(count); ++nth) {
      finish(indices_[nth], nth);
    }
  }

  bool wants_statuses_;
  std::vector<Operation*> active_;  ///< Null once complete.
  std::vector<MPI_Request> handles_;
  std::vector<MPI_Status> statuses_;
  std::vector<int> indices_;
};

constexpr std::array request_functions = {
    &RequestArray::wait,     &RequestArray::test,      &RequestArray::get_status,
    &RequestArray::wait_all, &RequestArray::test_all,  &RequestArray::wait_any,
    &RequestArray::test_any, &RequestArray::wait_some, &RequestArray::test_some};

}  // namespace

void start_all(const Operations& operations, Dice own) {
  std::vector<MPI_Request> handles;
  for (const std::unique_ptr<Operation>& operation : operations) {
    operation->refill();
    handles.push_back(operation->request);
  }
  own.shuffle(handles);
  if (own.one_in(2)) {
    require_success(MPI_Startall(static_cast<int>(handles.size()), handles.data()));
    return;
  }
  for (MPI_Request& handle : handles) {
    require_success(MPI_Start(&handle));
  }
}

void complete_all(const Operations& operations, Dice own) {
  if (operations.empty()) {
    return;
  }
  RequestArray array{operations, own};
  const bool changes_function = own.one_in(4);
  std::size_t function = own.below(request_functions.size());
  for (int calls = 1; !array.is_complete(); ++calls) {
    (array.*request_functions[function])();
    function = changes_function ? own.below(request_functions.size()) : function;
    if (calls % 64 == 0) {  // The peer may need this processor.
      std::this_thread::yield();
    }
  }
  array.require_nothing_active();
}

}  // namespace suite
