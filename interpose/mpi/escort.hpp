#pragma once

#include <mpi.h>

#include <optional>

#include "runtime/stopwatch.hpp"

namespace tutti::mpi {

/// What goes along with a flight that is checked or timed. The call may be the native MPI's, whose
/// request the program then does not get.
class Escort {
 public:
  explicit Escort(std::optional<Stopwatch::Lap> lap = {}) : lap_(std::move(lap)) {}
  Escort(const Escort&) = delete;
  Escort& operator=(const Escort&) = delete;
  virtual ~Escort() {
    if (native_ != MPI_REQUEST_NULL) {
      PMPI_Request_free(&native_);
    }
  }

  void follow(MPI_Request native) { native_ = native; }
  /// With each start of Tutti's, as `Engine::start`.
  virtual void start(bool /*is_wire_native*/) {}
  /// Whether the program may see the call complete, given whether Tutti's own part is.
  virtual bool is_over(bool has_landed) { return has_landed && has_native_ended(); }
  /// Once the program does. Returns the native call's error, which has been raised.
  int complete() {
    if (lap_) {
      lap_->stop();
    }
    return error_;
  }
  /// Before the flight is used for another call.
  virtual void close() {}

 protected:
  bool has_native_ended() {
    int is_done = native_ == MPI_REQUEST_NULL ? 1 : 0;
    if (is_done == 0 && error_ == MPI_SUCCESS) {
      error_ = PMPI_Test(&native_, &is_done, MPI_STATUS_IGNORE);
    }
    return is_done != 0 || error_ != MPI_SUCCESS;
  }

  MPI_Request native_ = MPI_REQUEST_NULL;
  int error_ = MPI_SUCCESS;

 private:
  std::optional<Stopwatch::Lap> lap_;
};

}  // namespace tutti::mpi
