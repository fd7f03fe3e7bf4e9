#include "mpi/flight.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "mpi/datatypes.hpp"

namespace tutti::mpi {
namespace {

/// MPI has no way to take a reference to an op.
struct HeldOps {
  struct Hold {
    int users = 0;
    bool is_freed = false;
  };

  std::mutex mutex;
  std::unordered_map<MPI_Op, Hold> holds;
};

HeldOps& held_ops() {
  static auto* const instance = new HeldOps;
  return *instance;
}

void hold_op(MPI_Op op) {
  const std::lock_guard lock{held_ops().mutex};
  ++held_ops().holds[op].users;
}

void release_op(MPI_Op op) {
  std::unique_lock lock{held_ops().mutex};
  const auto hold = held_ops().holds.find(op);
  if (--hold->second.users == 0) {
    const bool is_freed = hold->second.is_freed;
    held_ops().holds.erase(hold);
    lock.unlock();
    if (is_freed) {
      PMPI_Op_free(&op);
    }
  }
}

}  // namespace

bool free_op_later(MPI_Op op) {
  const std::lock_guard lock{held_ops().mutex};
  const auto hold = held_ops().holds.find(op);
  return hold != held_ops().holds.end() && (hold->second.is_freed = true);
}

const PlannedCall& Flight::keep(const PlannedCall& planned, const Arguments& arguments,
                                int rank_count) {
  copy_ = planned;
  Call& call = copy_.call;
  keep_buffer(call.input, 0, rank_count);
  keep_buffer(call.output, 1, rank_count);
  if (call.reducer.user_op != nullptr) {
    MPI_Datatype handle = arguments.receive.type;
    const Datatype& type = *find_datatype(handle);
    element_map_ = type.map;
    user_op_ = {arguments.op, handle, element_map_};
    call.reducer.user_op = &user_op_;
    hold_op(held_op_ = arguments.op);
    // The program's function expects this very handle, which lasts while a type is made of it.
    if (!type.is_predefined) {
      require_success(PMPI_Type_contiguous(1, handle, &type_holder_), "MPI_Type_contiguous");
    }
  }
  return copy_;
}

void Flight::keep_buffer(UserBuffer& buffer, std::size_t side, int rank_count) {
  if (buffer.map != nullptr) {
    buffer.map = &(maps_[side] = *buffer.map);
  }
  if (buffer.offsets != nullptr) {
    BlockTable& table = blocks_[side];
    table.offsets.assign(buffer.offsets, buffer.offsets + rank_count);
    table.sizes.assign(buffer.sizes, buffer.sizes + rank_count);
    buffer.offsets = table.offsets.data();
    buffer.sizes = table.sizes.data();
  }
}

void Flight::open(Communicator& view, const PlannedCall& planned, CallForm form) {
  Team& team = view.team();
  form_ = form;
  planned_ = &planned;
  tie_ = view.tie();
  if (planner_ != team.planner()) {
    planner_ = team.planner();
  }
  channel_ = is_persistent() ? team.next_stream(planned) : team.next_channel(planned, form);
}

void Flight::start() {
  Team& team = tie_->team;
  is_active_ = true;
  if (planned_->decision->path == Path::alone) {
    outcome_alone_ = team.run(*planned_);
    return;
  }
  if (is_persistent()) {
    channel_.advance(0);
  }
  team.context().engine().start(request_.emplace(team, *planned_, channel_));
}

void Flight::wait() {
  if (!has_landed()) {
    const std::uint64_t start = counter != nullptr ? ticks() : 0;
    tie_->team.context().engine().wait(*request_);
    if (counter != nullptr) {
      counter->spent_ticks += ticks() - start;
    }
  }
}

int Flight::complete() {
  const Outcome outcome = request_ ? request_->outcome() : outcome_alone_;
  request_.reset();
  is_active_ = false;
  if (outcome == Outcome::done) [[likely]] {
    return MPI_SUCCESS;
  }
  if (outcome == Outcome::native) {
    abort_job(fmt::format(
        "ranks disagree on a collective call: in {}, rank {} has room for {} bytes, but the root "
        "sends another amount",
        name_of(planned_->call.collective, form_), tie_->team.context().own_rank(),
        planned_->call.bytes));
  }
  MPI_Comm comm = tie_->comm.load();
  PMPI_Comm_call_errhandler(comm != MPI_COMM_NULL ? comm : MPI_COMM_WORLD, MPI_ERR_TRUNCATE);
  return MPI_ERR_TRUNCATE;
}

void Flight::close() {
  tie_.reset();
  if (held_op_ != MPI_OP_NULL) {
    release_op(std::exchange(held_op_, MPI_OP_NULL));
  }
  if (type_holder_ != MPI_DATATYPE_NULL) {
    PMPI_Type_free(&type_holder_);
  }
}

}  // namespace tutti::mpi
