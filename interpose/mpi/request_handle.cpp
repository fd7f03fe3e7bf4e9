#include "mpi/request_handle.hpp"

#include <fmt/format.h>

#include "mpi/datatypes.hpp"
#include "mpi/handles.hpp"
#include "mpi/held_ops.hpp"

namespace tutti::mpi {

BoundCall* RequestHandle::bind(Communicator& communicator, const Arguments& arguments) {
  form_ = arguments.form;
  is_open_ = is_served_ = false;
  // Taking a reference is slow, and the last call was often on the same communicator.
  if (communicator_.get() != &communicator) {
    communicator_ = communicator.shared_from_this();
  }
  return flight_.bind(communicator.team(), arguments);
}

[[gnu::noinline]] FlightCheck& RequestHandle::add_check(const Arguments& arguments,
                                                        const BoundCall* bound) {
  check_ = std::make_unique<FlightCheck>(*communicator_, arguments.collective, form_, bound);
  return *check_;
}

bool RequestHandle::open(const Arguments& arguments) {
  is_open_ = true;
  is_served_ = flight_.open();
  if (is_served_ && flight_.bound().call.reducer.user_op != nullptr) [[unlikely]] {
    hold_op(held_op_ = from_handle<MPI_Op>(arguments.op));
    // The program's function expects this very handle, which lasts while a type is made of it.
    if (const auto type = from_handle<MPI_Datatype>(arguments.receive.type);
        !find_datatype(type)->is_predefined) {
      require_success(PMPI_Type_contiguous(1, type, &type_holder_), "MPI_Type_contiguous");
    }
  }
  return is_served_;
}

void RequestHandle::start() {
  is_active_ = true;
  native_error_ = MPI_SUCCESS;
  awaits_more_ = check_ || native_ != MPI_REQUEST_NULL;
  if (check_) [[unlikely]] {
    check_->start();
    if (is_persistent() && native_ != MPI_REQUEST_NULL) {
      native_error_ = PMPI_Start(&native_);
    }
  }
  if (is_served_) {
    flight_.start();
  }
}

[[gnu::noinline]] bool RequestHandle::has_rest_ended() {
  return or_abort("a call in flight", [&] {
    if (check_ && !check_->is_ready()) {
      return false;
    }
    int has_native_ended = native_ == MPI_REQUEST_NULL ? 1 : 0;
    if (has_native_ended == 0 && native_error_ == MPI_SUCCESS) {
      native_error_ = PMPI_Test(&native_, &has_native_ended, MPI_STATUS_IGNORE);
    }
    awaits_more_ = has_native_ended == 0 && native_error_ == MPI_SUCCESS;
    if (!awaits_more_ && check_ && native_error_ == MPI_SUCCESS) {
      check_->judge();
    }
    return !awaits_more_;
  });
}

bool RequestHandle::test() {
  if (is_over()) {
    return true;
  }
  if (is_served_ && !flight_.is_over()) {
    flight_.test();
  } else {
    communicator_->team().context().engine().test(nullptr);
  }
  return is_over();
}

void RequestHandle::wait() {
  if (is_over()) {
    return;
  }
  const auto is_met = [this] { return is_over(); };
  if (is_served_) {
    flight_.wait_until(is_met);
  } else {
    communicator_->team().context().engine().wait_until(is_met);
  }
}

int RequestHandle::complete() {
  is_active_ = false;
  const Outcome outcome = is_open_ ? flight_.finish() : Outcome::done;
  return is_served_ && outcome != Outcome::done && native_error_ == MPI_SUCCESS ? raise(outcome)
                                                                                : native_error_;
}

[[gnu::noinline]] int RequestHandle::raise(Outcome outcome) {
  if (const Call& call = flight_.bound().call; outcome == Outcome::native) {
    abort_job(fmt::format(
        "ranks disagree on a collective call: in {}, rank {} has room for {} bytes, but the root "
        "sends another amount",
        name_of(call.collective, form_), communicator_->team().context().own_rank(), call.bytes));
  }
  MPI_Comm comm = communicator_->comm();
  return raise_error(comm != MPI_COMM_NULL ? comm : MPI_COMM_WORLD, MPI_ERR_TRUNCATE);
}

void RequestHandle::close() {
  if (check_) {
    check_->close();
    check_.reset();
    flight_.unbind();
  }
  if (native_ != MPI_REQUEST_NULL) {
    PMPI_Request_free(&native_);
  }
  if (held_op_ != MPI_OP_NULL) {
    release_op(std::exchange(held_op_, MPI_OP_NULL));
  }
  if (type_holder_ != MPI_DATATYPE_NULL) {
    PMPI_Type_free(&type_holder_);
  }
  if (communicator_->comm() == MPI_COMM_NULL) {
    communicator_.reset();
  }
}

}  // namespace tutti::mpi
