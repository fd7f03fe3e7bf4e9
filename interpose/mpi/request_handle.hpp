#pragma once

#include <mpi.h>

#include "mpi/communicator.hpp"
#include "mpi/verify.hpp"
#include "runtime/team/flight.hpp"

namespace tutti::mpi {

/// What stands behind one of Tutti's MPI_Requests: a flight, and the native MPI's objects that it
/// needs, which the program may free meanwhile. It serves call after call, with one handle.
class RequestHandle {
 public:
  explicit RequestHandle(MPI_Request handle) : handle_(handle) {}

  [[nodiscard]] MPI_Request handle() const { return handle_; }
  [[nodiscard]] bool is_persistent() const { return form_ == CallForm::persistent; }
  /// Started, and not yet seen by the program to be complete.
  [[nodiscard]] bool is_active() const { return is_active_; }
  /// Null if the native MPI has the call.
  [[nodiscard]] const Flight* served() const { return is_served_ ? &flight_ : nullptr; }

  // These give it a call, in this order.
  /// As `Flight::bind`.
  BoundCall* bind(Communicator& communicator, const Arguments& arguments);
  /// Under TUTTI_VERIFY.
  FlightCheck& add_check(const Arguments& arguments, const BoundCall* bound);
  /// As `Flight::open`.
  bool open(const Arguments& arguments);
  [[nodiscard]] bool must_see_native_complete() const {
    return check_ || (is_open_ && flight_.is_timed());
  }
  /// The call is over only once this request of the native MPI is too.
  void follow_native(MPI_Request native) { native_ = native; }

  /// Once, or for each start of a persistent call.
  void start();
  /// Whether the program may see it complete, as it may one that is not active.
  [[nodiscard]] bool is_over() { return flight_.is_over() && (!awaits_more_ || has_rest_ended()); }
  /// The same after it has been moved as far as it can be at once.
  bool test();
  void wait();
  /// Once it is over. Returns the call's error, which has been raised.
  int complete();
  /// Gives up what it has kept.
  void close();

 private:
  bool has_rest_ended();
  int raise(Outcome outcome);

  MPI_Request handle_;
  CallForm form_ = CallForm::nonblocking;
  bool is_open_ = false;
  bool is_served_ = false;
  bool is_active_ = false;
  bool awaits_more_ = false;  ///< The native request or the check has yet to end.
  std::shared_ptr<Communicator> communicator_;
  Flight flight_;

  MPI_Request native_ = MPI_REQUEST_NULL;
  int native_error_ = MPI_SUCCESS;
  std::unique_ptr<FlightCheck> check_;
  MPI_Op held_op_ = MPI_OP_NULL;
  MPI_Datatype type_holder_ = MPI_DATATYPE_NULL;
};

}  // namespace tutti::mpi
