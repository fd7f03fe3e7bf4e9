#pragma once

#include <mpi.h>

#include <optional>

#include "mpi/communicator.hpp"
#include "mpi/escort.hpp"

namespace tutti::mpi {

/// A non-blocking or persistent call. It keeps all that it needs, as the program may go on to other
/// calls, and free the communicator, types and op. It is used again and again, with one handle.
class Flight {
 public:
  explicit Flight(MPI_Request handle) : handle_(handle) {}

  [[nodiscard]] MPI_Request handle() const { return handle_; }
  [[nodiscard]] bool is_persistent() const { return form_ == CallForm::persistent; }
  /// Started, and not yet seen by the program to be complete.
  [[nodiscard]] bool is_active() const { return is_active_; }
  [[nodiscard]] bool has_landed() const {
    const bool is_through = !is_in_engine_ || Engine::has_landed(*request_);
    return escort ? is_escort_over(is_through) : is_through;
  }
  [[nodiscard]] bool needs_native() const { return is_in_engine_ && request_->flight.needs_native; }

  /// Copies a communicator's prepared call, and all that it points to.
  const PlannedCall& keep(const Prepared& prepared, int rank_count);
  /// The same for one that `repeats_in_flight`.
  const PlannedCall& keep_again(const Prepared& prepared, int rank_count);
  /// After `keep`, for a program's own op.
  void keep_op(const Arguments& arguments);
  /// The other way to give it a call: prepare this one.
  [[nodiscard]] EdgeCall& edge_call() { return edge_call_; }

  /// Makes the call, which is one of those two, the communicator's next. With none, the flight only
  /// has its `escort` of a native call.
  void open(Communicator& view, const PlannedCall* planned, CallForm form);
  /// Once, or for each start of a persistent call.
  void start();
  void wait();
  /// Once it has landed. Returns the call's error, which it has raised.
  int complete();
  /// Gives up what it has kept.
  void close();

  [[nodiscard]] const PlannedCall* planned() const { return planned_; }
  /// Null unless it is checked, or timed in a race.
  std::unique_ptr<Escort> escort;
  /// Null unless there is to be a report.
  RowCounter* counter = nullptr;

 private:
  [[nodiscard]] bool is_escort_over(bool is_through) const;
  int raise(Outcome outcome);
  void start_alone();
  void tie_to(const Communicator& view);
  void let_go();
  void keep_buffer(UserBuffer& buffer, std::size_t side, int rank_count);

  MPI_Request handle_;
  CallForm form_ = CallForm::nonblocking;
  bool is_active_ = false;
  bool is_in_engine_ = false;
  bool is_wire_native_ = false;
  Outcome outcome_alone_ = Outcome::done;
  std::shared_ptr<Communicator::Tie> tie_;
  std::shared_ptr<Planner> planner_;
  const PlannedCall* planned_ = nullptr;
  Channel stream_;  ///< Of a persistent call.
  std::optional<Request> request_;

  std::uint64_t copied_key_ = 0;
  PlannedCall copy_;
  std::array<TypeMap, 2> maps_;
  std::array<BlockTable, 2> blocks_;
  TypeMap element_map_;
  HostUserOp user_op_;
  MPI_Op held_op_ = MPI_OP_NULL;
  MPI_Datatype type_holder_ = MPI_DATATYPE_NULL;
  EdgeCall edge_call_;
};

/// For MPI_Op_free. True if a call in flight uses the op, which is then freed after the last one.
bool free_op_later(MPI_Op op);

}  // namespace tutti::mpi
