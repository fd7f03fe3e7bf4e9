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

[[gnu::noinline]] const PlannedCall& Flight::keep(const Prepared& prepared, int rank_count) {
  copied_key_ = prepared.flight_key;
  copy_ = prepared.planned;
  keep_buffer(copy_.call.input, 0, rank_count);
  keep_buffer(copy_.call.output, 1, rank_count);
  return copy_;
}

const PlannedCall& Flight::keep_again(const Prepared& prepared, int rank_count) {
  if (copied_key_ != prepared.flight_key) {
    return keep(prepared, rank_count);
  }
  copy_.call.input.base = prepared.planned.call.input.base;
  copy_.call.output.base = prepared.planned.call.output.base;
  return copy_;
}

void Flight::keep_op(const Arguments& arguments) {
  if (copy_.call.reducer.user_op == nullptr) {
    return;
  }
  MPI_Datatype handle = arguments.receive.type;
  const Datatype& type = *find_datatype(handle);
  element_map_ = type.map;
  user_op_ = {arguments.op, handle, element_map_};
  copy_.call.reducer.user_op = &user_op_;
  hold_op(held_op_ = arguments.op);
  // The program's function expects this very handle, which lasts while a type is made of it.
  if (!type.is_predefined) {
    require_success(PMPI_Type_contiguous(1, handle, &type_holder_), "MPI_Type_contiguous");
  }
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

/// It lasts beyond the call, since a reference is slow to take and the next call is likely to be on
/// the same communicator.
[[gnu::noinline]] void Flight::tie_to(const Communicator& view) {
  const Team& team = view.team();
  tie_ = view.tie();
  planner_ = team.planner();
  is_wire_native_ = team.context().network().wire != Wire::fabric;
  request_.emplace(team, copy_, team.channel());
}

void Flight::open(Communicator& view, const PlannedCall* planned, CallForm form) {
  Team& team = view.team();
  form_ = form;
  planned_ = planned;
  if (tie_ != view.tie() || planner_ != team.planner()) [[unlikely]] {
    tie_to(view);
  }
  if (planned != nullptr && is_persistent()) {
    stream_ = team.next_stream(*planned);
  } else if (planned != nullptr) {
    team.next_channel(*planned, form);
  }
}

void Flight::start() {
  Team& team = tie_->team;
  is_active_ = true;
  if (escort) [[unlikely]] {
    escort->start(is_wire_native_);
  }
  is_in_engine_ = planned_ != nullptr && planned_->decision->path != Path::alone;
  if (!is_in_engine_) {
    return start_alone();
  }
  if (is_persistent()) {
    stream_.advance(0);
  }
  request_->renew(*planned_, is_persistent() ? stream_ : team.channel());
  team.context().engine().start(*request_, is_wire_native_);
}

[[gnu::noinline]] void Flight::start_alone() {
  outcome_alone_ = planned_ != nullptr ? tie_->team.run(*planned_) : Outcome::done;
}

void Flight::wait() {
  if (has_landed()) {
    return;
  }
  const std::uint64_t start = counter != nullptr ? ticks() : 0;
  Engine& engine = tie_->team.context().engine();
  if (is_in_engine_) {
    engine.wait(*request_);
  }
  while (!has_landed()) {
    engine.look(true);
  }
  if (counter != nullptr) {
    counter->spent_ticks += ticks() - start;
  }
}

[[gnu::noinline]] bool Flight::is_escort_over(bool is_through) const {
  return or_abort("a call in flight", [&] { return escort->is_over(is_through); });
}

int Flight::complete() {
  const Outcome outcome =
      std::exchange(is_in_engine_, false) ? request_->outcome() : outcome_alone_;
  is_active_ = false;
  if (const int error = escort ? escort->complete() : MPI_SUCCESS; error != MPI_SUCCESS)
      [[unlikely]] {
    return error;
  }
  return outcome == Outcome::done ? MPI_SUCCESS : raise(outcome);
}

[[gnu::noinline]] int Flight::raise(Outcome outcome) {
  if (outcome == Outcome::native) {
    abort_job(fmt::format(
        "ranks disagree on a collective call: in {}, rank {} has room for {} bytes, but the root "
        "sends another amount",
        name_of(planned_->call.collective, form_), tie_->team.context().own_rank(),
        planned_->call.bytes));
  }
  MPI_Comm comm = tie_->comm.load();
  return raise_error(comm != MPI_COMM_NULL ? comm : MPI_COMM_WORLD, MPI_ERR_TRUNCATE);
}

void Flight::close() {
  if (escort || held_op_ != MPI_OP_NULL ||
      (tie_ && tie_->comm.load(std::memory_order_relaxed) == MPI_COMM_NULL)) [[unlikely]] {
    let_go();
  }
}

[[gnu::noinline]] void Flight::let_go() {
  if (escort) {
    escort->close();
    escort.reset();
  }
  tie_.reset();
  if (held_op_ != MPI_OP_NULL) {
    release_op(std::exchange(held_op_, MPI_OP_NULL));
  }
  if (type_holder_ != MPI_DATATYPE_NULL) {
    PMPI_Type_free(&type_holder_);
  }
}

}  // namespace tutti::mpi
