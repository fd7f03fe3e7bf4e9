#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>

#include "transport/transport.hpp"

namespace tutti::mpi {

/// Tutti's protocol over the native MPI's point-to-point calls. `comm` is a private duplicate of
/// MPI_COMM_WORLD, of which it uses the tags from 8 upwards. Opening waits for no other rank. Calls
/// come from one thread at a time. Destroy it before MPI_Finalize, and best after a barrier, so
/// that it can take in the last credits.
std::unique_ptr<Transport> open_native_transport(MPI_Comm comm, std::uint64_t job_key);

}  // namespace tutti::mpi
