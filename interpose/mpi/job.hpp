#pragma once

#include <mpi.h>

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "mpi/agreement.hpp"
#include "mpi/host.hpp"
#include "mpi/ledger.hpp"
#include "transport/fabric/fabric.hpp"
#include "transport/shm/shared_memory.hpp"

namespace tutti::mpi {

/// What the process owns from Init on, and every communicator shares.
class Job {
 public:
  /// Collective over MPI_COMM_WORLD, as is `finish`.
  Job();
  void finish();

  [[nodiscard]] const Agreement& agreed() const { return agreed_; }
  [[nodiscard]] const Settings& settings() const { return agreed_.settings; }
  [[nodiscard]] bool is_reporting() const { return !settings().report_file.empty(); }
  [[nodiscard]] const std::vector<int>& ranks() const { return ranks_; }
  [[nodiscard]] int own_rank() const { return company_.own_index(); }
  [[nodiscard]] MPI_Comm private_comm() const { return company_.comm(); }
  [[nodiscard]] const std::string& host_mpi() const { return host_mpi_; }

  /// Null if ranks on one host talk by messages.
  [[nodiscard]] SharedMemory* shared_memory() const { return shared_memory_.get(); }
  [[nodiscard]] HostTransport& host_transport() { return host_transport_; }
  [[nodiscard]] Fabric& fabric() { return fabric_.value(); }
  [[nodiscard]] Ledger& ledger() { return ledger_; }

  /// Puts it in the report and, the first time and if `is_spokesman`, on stderr.
  void complain(const std::string& text, bool is_spokesman);

  /// The part of a tag that stands for one communicator; 0 if all are taken.
  std::uint32_t claim_context();
  void release_context(std::uint32_t context);

  /// What a communicator of this rank's found a byte to take between hosts; 0 until one has.
  std::atomic<std::uint64_t> network_ns_per_byte{0};

 private:
  void connect_neighbours();
  void deliver_report();

  bool is_threaded_;
  std::string host_mpi_;
  std::vector<int> ranks_;
  Company company_;
  HostTransport host_transport_;
  Ledger ledger_;
  Agreement agreed_;
  std::unique_ptr<SharedMemory> shared_memory_;
  std::optional<Fabric> fabric_;

  std::mutex mutex_;
  std::uint32_t context_count_ = 0;
  std::uint32_t next_context_ = 1;
  std::vector<std::uint32_t> free_contexts_;
};

}  // namespace tutti::mpi
