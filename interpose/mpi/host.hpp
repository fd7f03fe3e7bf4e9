// The host MPI, behind the interfaces that the rest of Tutti knows it by.
#pragma once

#include <mpi.h>

#include <mutex>
#include <string>
#include <vector>

#include "common/collective.hpp"
#include "execute/waiter.hpp"
#include "transport/transport.hpp"

namespace tutti::mpi {

/// Throws if a PMPI call that must not fail did, as it can under MPI_ERRORS_RETURN.
void require_success(int code, const char* function);

/// Ends the job with a message: after a failure in mid-collective, going on would hang the peers.
[[noreturn]] void abort_job(std::string_view message) noexcept;

/// The host's point-to-point calls, on Tutti's private communicator.
class HostTransport final : public Transport {
 public:
  HostTransport(MPI_Comm comm, bool is_threaded) : comm_(comm), is_threaded_(is_threaded) {}

  [[nodiscard]] std::string_view name() const override { return "mpi"; }
  void send(Transfer& transfer) override;
  void receive(Transfer& transfer) override;
  void progress() override;

 private:
  template <typename Start>
  void start(Transfer& transfer, std::size_t bytes, Start start_request);

  MPI_Comm comm_;
  bool is_threaded_;
  std::mutex mutex_;
  std::vector<MPI_Request> requests_;
  std::vector<Transfer*> transfers_;
  std::vector<int> finished_;
};

/// One communicator's members: their set-up exchanges, and the watch over their waits.
class Company final : public Bootstrap, public Watch {
 public:
  /// `private_comm` spans the job, and `members` outlives this.
  Company(MPI_Comm comm, MPI_Comm private_comm, std::span<const int> members, int own_index)
      : comm_(comm), private_comm_(private_comm), members_(members), own_index_(own_index) {}

  [[nodiscard]] MPI_Comm comm() const { return comm_; }
  [[nodiscard]] std::span<const int> members() const override { return members_; }
  [[nodiscard]] int own_index() const override { return own_index_; }
  void all_gather(const void* own, void* all, std::size_t bytes,
                  const std::function<void()>& while_waiting) override;
  void drive_host() override;
  void time_out(const std::vector<int>& awaited) override;

  /// Waits for one of the host's requests under the time-out.
  void await(MPI_Request& request, const std::function<void()>& while_waiting = {});

  Collective current = Collective::barrier;  ///< For the message of a time-out.

 private:
  [[nodiscard]] std::vector<int> find_absent();

  MPI_Comm comm_;
  MPI_Comm private_comm_;
  std::span<const int> members_;
  int own_index_;
  bool was_asked_ = false;
};

/// "MPI_Allreduce".
std::string function_name(Collective collective);

/// "rank 3" or "ranks 1-4, 7".
std::string list_ranks(std::vector<int> ranks);

}  // namespace tutti::mpi
