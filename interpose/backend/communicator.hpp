#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <optional>

#include "backend/membership.hpp"
#include "backend/prepared.hpp"
#include "execute/short_exchange.hpp"

namespace tutti::mpi {

/// A counter with one writer at a time, which other threads may read.
class CallCounter {
 public:
  void add_one() { value_.store(value() + 1, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

/// Tutti's view of an intracommunicator of this job's ranks. One thread uses it at a time.
class Communicator {
 public:
  /// Collective: agrees on slots, tags and the transport in one small exchange.
  Communicator(Job& job, MPI_Comm comm, std::shared_ptr<Membership> membership, Collective first);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  /// Does not communicate.
  ~Communicator();

  [[nodiscard]] int rank() const { return membership_->own_index(); }
  [[nodiscard]] int size() const { return static_cast<int>(membership_->ranks().size()); }
  [[nodiscard]] Company& company() { return company_; }
  /// False, on all ranks alike, if one of them had no tag left for it.
  [[nodiscard]] bool is_connected() const { return planner_ != nullptr; }

  /// The call, bound to its buffers and decided; null if it is for the host to judge.
  [[gnu::always_inline]] Prepared* prepare(const Arguments& arguments) {
    const Signature signature{arguments};
    Prepared* prepared = latest_;
    if (!prepared->fits(signature)) {
      prepared = prepare_another(arguments);
      if (prepared == nullptr) {
        return nullptr;
      }
    }
    prepared->bind_buffers(arguments);
    if (has_uneven_blocks(arguments.collective)) {
      if (!prepared->bind_blocks(arguments, blocks_)) {
        return nullptr;
      }
      prepared->settle(*planner_);
    }
    return prepared;
  }

  /// Runs a call whose path is not the host.
  [[gnu::always_inline]] void run(const Prepared& prepared) {
    if (prepared.decision->path == Path::short_exchange &&
        (prepared.call.bytes != 0 || prepared.call.collective == Collective::barrier)) {
      exchange_short(prepared.call, *channel_.neighbours, company_);
    } else {
      run_otherwise(prepared);
    }
  }

  /// On top of TUTTI_ALGORITHM.
  void force(const Forced& forced);

  CallCounter served;
  CallCounter passed;

 private:
  void connect();
  void choose_wire();
  void learn_network(std::uint64_t ns_per_byte);
  Prepared* prepare_another(const Arguments& arguments);
  void run_otherwise(const Prepared& prepared);

  Job& job_;
  std::shared_ptr<Membership> membership_;
  Company company_;
  Connection connection_;
  std::uint32_t context_ = 0;
  std::optional<Neighbourhood> neighbours_;
  Channel channel_;
  std::shared_ptr<Planner> planner_;
  BlockTable blocks_;
  /// The latest distinct calls, made as they are needed and then replaced in turn.
  std::array<std::unique_ptr<Prepared>, 8> prepared_;
  std::size_t next_replaced_ = 0;
  Prepared* latest_;
};

}  // namespace tutti::mpi
