// What the back end keeps for the whole process. session.cpp sets it up. None of it is ever
// destroyed, as the native MPI calls back into it until it has wholly ended.
#pragma once

#include "mpi/registry.hpp"
#include "mpi/requests.hpp"

namespace tutti::mpi {

struct Process {
  Context* context = nullptr;
  /// Null if all calls go to the native MPI, as are the requests.
  Registry* registry = nullptr;
  Requests* requests = nullptr;
  /// From Init to Finalize, if there is a registry.
  bool is_serving = false;
  /// From Init to Finalize, if there is to be a report.
  bool is_timing = false;
  /// TUTTI_VERIFY or TUTTI_TIMEOUT is set.
  bool takes_care = false;
  CallCounter passed;
};

inline constinit Process process;

/// What this thread's last call ran.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local const Label* last_label =
    &no_label;

/// As `Registry::find`.
inline Communicator* find_communicator(MPI_Comm comm, bool may_wait, std::string_view& reason) {
  if (process.is_serving) {
    return process.registry->find(comm, may_wait, reason);
  }
  if (process.context != nullptr) {
    reason = process.context->agreed().stand_aside_reason;
  }
  return nullptr;
}

inline void count_passed() {
  process.passed.add_one(process.context == nullptr || process.context->native().is_threaded);
  last_label = &native_label;
}

}  // namespace tutti::mpi
