#include "mpi/communicator.hpp"

#include "mpi/aliasing.hpp"

namespace tutti::mpi {

Communicator::Legacy Communicator::bequeath() {
  for (const std::unique_ptr<Prepared>& prepared : calls_.prepared) {
    if (!prepared) {
      continue;
    }
    // The heir's other ranks need not know of this team's verdicts.
    if (const Contest* contest = prepared->planned.contest;
        contest != nullptr && contest->winner() != nullptr) {
      prepared->forget();
    }
    prepared->planned.contest = prepared->planned.flights_contest = nullptr;
  }
  return {std::move(calls_), team_->planner(), team_->rank()};
}

void Communicator::inherit(Legacy legacy) {
  calls_ = std::move(legacy.calls);
  if (legacy.planner != team_->planner() || legacy.rank != team_->rank()) {
    forget_calls();
  }
}

Prepared* Communicator::prepare(const Arguments& arguments, bool is_blocking) {
  Prepared*& prepared = calls_.latest[index_of(arguments.collective)];
  if (prepared == nullptr || !prepared->fits(Signature{arguments}, is_blocking)) {
    prepared = prepare_another(arguments, is_blocking);
    if (prepared == nullptr) {
      return nullptr;
    }
  }
  prepared->bind_buffers(arguments);
  if (has_uneven_blocks(arguments.collective)) {
    if (!prepared->bind_blocks(arguments, blocks_)) {
      return nullptr;
    }
    team_->plan(prepared->planned);
  }
  return prepared;
}

Prepared* Communicator::prepare_another(const Arguments& given, bool is_blocking) {
  Arguments arguments = given;
  // ScaLAPACK makes a type for each Bcast, and most of them stand for a few plain numbers.
  if (given.collective == Collective::bcast) {
    unwrap_dense_vector(arguments.send.count, arguments.send.type);
    arguments.receive = arguments.send;
  }
  const Signature signature{arguments};
  const std::uint32_t hash = signature.hash();
  std::size_t place = 0;
  for (; place < calls_.hashes.size(); ++place) {
    if (Prepared* prepared = calls_.prepared[place].get();
        calls_.hashes[place] == hash && prepared != nullptr) {
      if (prepared->fits(signature, is_blocking)) {
        return prepared;
      }
      if (prepared->is_forgotten()) {
        break;
      }
    }
  }
  place = place < calls_.hashes.size() ? place : calls_.next_replaced++ % calls_.hashes.size();
  calls_.hashes[place] = hash;
  std::unique_ptr<Prepared>& replaced = calls_.prepared[place];
  if (!replaced) {
    replaced = std::make_unique<Prepared>();
  }
  if (!replaced->prepare(arguments, *team_, is_blocking)) {
    return nullptr;
  }
  if (!has_uneven_blocks(arguments.collective)) {
    team_->plan(replaced->planned);
  }
  return replaced.get();
}

/// The other ranks may have gone through with a call that this one refused. If it now makes that
/// call properly it meets them there, as under the native MPI; if not, it catches up.
int Communicator::vet_closely(const Arguments& arguments, Prepared& prepared) {
  const int error = prepared.is_aliased(arguments) ? error_for_aliasing(arguments) : MPI_SUCCESS;
  const std::optional<std::uint64_t> refused = std::exchange(refused_digest_, std::nullopt);
  if (refused && (error != MPI_SUCCESS || refused != prepared.planned.digest)) {
    team_->skip(*refused);
  }
  if (error != MPI_SUCCESS) {
    refused_digest_ = prepared.planned.digest;
    team_->refuse(prepared.planned.digest);
    calls_.latest = {};
  } else if (prepared.is_aliased(arguments)) {
    prepared.allow_aliasing();
  }
  return error;
}

PlannedCall* Communicator::prepare_edges(const EdgeArguments& arguments, EdgeCall* call) {
  if (call == nullptr) {
    call = (edge_call_ ? edge_call_ : edge_call_ = std::make_unique<EdgeCall>()).get();
  }
  const Pairings::List* pairings = pairings_.of(arguments.collective, comm_, *team_);
  return pairings != nullptr && call->prepare(arguments, *pairings, *team_) ? &call->planned
                                                                            : nullptr;
}

void Communicator::force(const Forced& forced) {
  team_->force(forced);
  forget_calls();
}

void Communicator::forget_calls() {
  for (const std::unique_ptr<Prepared>& prepared : calls_.prepared) {
    if (prepared) {
      prepared->forget();
      prepared->planned.contest = nullptr;
    }
  }
}

}  // namespace tutti::mpi
