#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <optional>

#include "mpi/membership.hpp"
#include "mpi/prepared.hpp"

namespace tutti::mpi {

/// What this thread's last call ran.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local const Label* last_label =
    &no_label;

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

  /// Runs a short call that is just like the last of its collective; false for any other.
  [[gnu::always_inline]] bool repeat(const Arguments& arguments) {
    Prepared* prepared = latest_[index_of(arguments.collective)];
    if (has_uneven_blocks(arguments.collective) || prepared == nullptr ||
        !prepared->repeats(Signature{arguments})) {
      return false;
    }
    prepared->bind_buffers(arguments);
    prepared->direct(prepared->call, channel_);
    count_served();
    last_label = prepared->decision->label;
    return true;
  }

  /// The call, bound to its buffers and decided; null if it is for the host to judge.
  Prepared* prepare(const Arguments& arguments);
  /// Runs a call whose path is not the host.
  void run(const Prepared& prepared);

  /// A program may poll with calls that never wait, until its own messages have arrived.
  void count_served() {
    served.add_one();
    if (served.value() % calls_between_drives == 0) [[unlikely]] {
      company_.drive_host();
    }
  }

  /// On top of TUTTI_ALGORITHM.
  void force(const Forced& forced);

  CallCounter served;
  CallCounter passed;

 private:
  static constexpr std::uint64_t calls_between_drives = 256;

  void connect();
  void choose_wire();
  void learn_network(std::uint64_t ns_per_byte);
  Prepared* prepare_another(const Arguments& arguments);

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
  std::array<Prepared*, collective_count> latest_{};
};

}  // namespace tutti::mpi
