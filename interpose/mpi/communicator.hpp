#pragma once

#include <mpi.h>

#include <array>
#include <memory>

#include "mpi/edges.hpp"
#include "mpi/native.hpp"
#include "mpi/prepared.hpp"

namespace tutti::mpi {

/// An intracommunicator of this job's ranks: its team, and the calls that it has seen lately.
class Communicator {
 public:
  /// What calls in flight keep of it.
  struct Tie {
    Team team;
    std::atomic<MPI_Comm> comm;  ///< Null once it has been freed.
  };

  /// The latest distinct calls, made as they are needed and then replaced in turn.
  struct Calls {
    std::array<Prepared*, collective_count> latest{};
    std::array<std::unique_ptr<Prepared>, 16> prepared;
    std::array<std::uint32_t, 16> hashes{};  ///< Of their signatures.
    std::size_t next_replaced = 0;
  };
  /// What a freed communicator leaves to the next. Programs make the same one again and again.
  struct Legacy {
    Calls calls;
    std::shared_ptr<Planner> planner;
    int rank = 0;
  };

  Communicator(Context& context, MPI_Comm comm, std::shared_ptr<const Reach> reach, Lineage lineage)
      : comm_(comm),
        tie_(new Tie{{context, std::move(reach), lineage}, comm}),
        team_(&tie_->team) {}
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() { tie_->comm = MPI_COMM_NULL; }

  Legacy bequeath();
  void inherit(Legacy legacy);

  [[nodiscard]] const std::shared_ptr<Tie>& tie() const { return tie_; }

  [[nodiscard]] Team& team() const { return *team_; }
  [[nodiscard]] CommBootstrap bootstrap() const {
    return {team_->context().native(), comm_, team_->reach().job_ranks, team_->rank()};
  }

  /// The last call of its collective, bound to these buffers, if this is a short call just like it.
  [[gnu::always_inline]] const PlannedCall* repeated(const Arguments& arguments) {
    Prepared* prepared = calls_.latest[index_of(arguments.collective)];
    if (!all_hear_from_all(arguments.collective) || has_uneven_blocks(arguments.collective) ||
        prepared == nullptr || !prepared->repeats(Signature{arguments}) ||
        prepared->is_aliased(arguments) || team_->is_meeting_asked() ||
        !prepared->planned.contest->count_if_plain(prepared->planned.call)) {
      return nullptr;
    }
    prepared->bind_buffers(arguments);
    return &prepared->planned;
  }

  /// The same for a non-blocking call of any size.
  [[gnu::always_inline]] Prepared* repeated_in_flight(const Arguments& arguments) {
    Prepared* prepared = calls_.latest[index_of(arguments.collective)];
    if (has_uneven_blocks(arguments.collective) || prepared == nullptr ||
        !prepared->repeats_in_flight(Signature{arguments}) || prepared->is_aliased(arguments) ||
        !prepared->planned.flights_contest->count_if_plain(prepared->planned.call)) {
      return nullptr;
    }
    prepared->bind_buffers(arguments);
    return prepared;
  }

  /// The call, bound to its buffers and planned; null if it is for the native MPI to judge.
  Prepared* prepare(const Arguments& arguments, bool is_blocking = false);
  /// The error that the native MPI has for its aliased buffers, or else MPI_SUCCESS.
  int vet(const Arguments& arguments, Prepared& prepared) {
    return prepared.is_aliased(arguments) || refused_digest_ ? vet_closely(arguments, prepared)
                                                             : MPI_SUCCESS;
  }
  Outcome run(const PlannedCall& planned) { return team_->run(planned); }
  /// After each blocking call, whose planned call and decision it may void.
  void keep_up(const Call& call) {
    team_->after_call(call);
    drop_void_plans();
  }
  void drop_void_plans() {
    if (team_->take_void_plans()) [[unlikely]] {
      forget_calls();
    }
  }

  /// Prepares `call`, or else one of its own that lasts until the next. Null as for `prepare`.
  PlannedCall* prepare_edges(const EdgeArguments& arguments, EdgeCall* call = nullptr);

  void force(const Forced& forced);

 private:
  Prepared* prepare_another(const Arguments& arguments, bool is_blocking);
  int vet_closely(const Arguments& arguments, Prepared& prepared);
  void forget_calls();

  MPI_Comm comm_;
  std::shared_ptr<Tie> tie_;
  Team* team_;
  Calls calls_;
  BlockTable blocks_;
  std::optional<std::uint64_t> refused_digest_;
  Pairings pairings_;
  std::unique_ptr<EdgeCall> edge_call_;
};

}  // namespace tutti::mpi
