#pragma once

#include <memory>
#include <string>

#include "transport/transport.hpp"

namespace tutti {

struct FabricOptions {
  int own_rank = 0;  ///< In the job.
  int job_size = 1;
  std::uint64_t job_key = 0;   ///< Random, and the same on all ranks.
  std::string provider;        ///< Empty: the best for TCP that all ranks have.
  std::string interface;       ///< Empty: the best over which all ranks reach each other.
  bool is_forced = false;      ///< The user asked for libfabric, so TCP will do under a faster NIC.
  bool is_one_host = false;    ///< The whole job runs on one host.
  int place_in_numa_node = 0;  ///< Among the ranks there.
};

/// Sets the variables of libfabric's TCP providers, where the user has not. It must come before the
/// native MPI starts, which may load libfabric itself. Other threads may be reading the environment
/// meanwhile.
void prepare_fabric_environment();

/// The process's use of libfabric. Nothing is loaded until `join`, and beside a fast NIC
/// not even then, unless the options name a provider or force TCP.
class Fabric {
 public:
  struct Joined {
    Transport* transport = nullptr;  ///< Null on every member alike, or on none.
    std::string detail;              ///< The provider and interface, or why there is no transport.
    bool is_failure = false;   ///< It was tried in vain, as against passed over for a faster NIC.
    bool is_hardware = false;  ///< It moves long messages from buffer to buffer.
  };

  explicit Fabric(FabricOptions options);
  ~Fabric();

  /// Collective over the job, once: agrees on a provider and interface, and exchanges addresses.
  Joined join(Bootstrap& job);

  /// Collective over the job.
  void close(Bootstrap& job);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tutti
