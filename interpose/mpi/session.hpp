// The back end's life from Init to Finalize. Nothing here throws.
#pragma once

#include <mpi.h>

#include <cstdint>

namespace tutti::mpi {

/// Just before and after the native Init. `start` is collective, and follows the roll call. It
/// never comes if Tutti cannot see the collectives, nor does `before_init` under TUTTI_DISABLE.
/// The back end ends itself from within the native Finalize.
void before_init() noexcept;
void start(std::int64_t roll_call_start_nanoseconds) noexcept;
void note_loading(double seconds) noexcept;

/// Once after each constructor that succeeded and is no duplication, unless it ran within another
/// or within this function. Tutti's own PMPI_ calls count too, as do those before `start`. `made`
/// may be MPI_COMM_NULL; `parent` is if not all ranks of an intracommunicator had to make the call.
/// Comm_split and Comm_create may have an intercommunicator for a parent.
void communicator_made(MPI_Comm parent, MPI_Comm made) noexcept;

/// The functions of tutti.h.
std::uint64_t calls_served() noexcept;
std::uint64_t calls_passed() noexcept;
const char* last_algorithm() noexcept;
const char* last_parameters() noexcept;
const char* last_transport() noexcept;
int force_algorithm(MPI_Comm comm, const char* choices) noexcept;

}  // namespace tutti::mpi
