// What the entry points of every language binding ask of the back end. Nothing here throws.
#pragma once

#include <mpi.h>

#include <cstdint>

#include "common/collective.hpp"

namespace tutti::mpi {

/// An array of counts or displacements: of int, or of 64-bit integers in the large-count calls.
struct Numbers {
  const void* values = nullptr;
  bool is_wide = false;

  std::int64_t operator[](int index) const {
    return is_wide ? static_cast<const std::int64_t*>(values)[index]
                   : static_cast<const int*>(values)[index];
  }
};

/// The sending or the receiving arguments, as C would pass them.
struct Data {
  const void* buffer = nullptr;
  std::int64_t count = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  Numbers counts;
  Numbers displacements;
};

/// Where a call has one count and type, both sides get them; Bcast's buffer goes to both sides too.
/// Reduce_scatter's counts are `receive.counts`.
struct Arguments {
  Collective collective;
  MPI_Comm comm;
  Data send;
  Data receive;
  MPI_Op op = MPI_OP_NULL;
  int root = 0;
};

/// Of a collective that `has_edges`. Only the w-forms have these arrays, and their displacements
/// are in bytes.
struct EdgeArguments : Arguments {
  const void* send_types = nullptr;
  const void* receive_types = nullptr;
  bool has_fortran_types = false;
};

/// Makes the caller's own call on the next library in line, and returns its error code.
struct PassOn {
  int (*call)(void* context);
  void* context;

  template <typename Call>
  static PassOn to(const Call& call) {
    return {[](void* kept) { return (*static_cast<Call*>(kept))(); }, const_cast<Call*>(&call)};
  }
};

/// Runs the collective or passes it on, and counts it. Returns an MPI error code.
int serve(const Arguments& arguments, PassOn pass_on) noexcept;
int serve(const EdgeArguments& arguments, PassOn pass_on) noexcept;
/// The same for the forms that give a request. `pass_on` too leaves its own in `*request`.
int serve(const Arguments& arguments, CallForm form, MPI_Request* request, PassOn pass_on) noexcept;
int serve(const EdgeArguments& arguments, CallForm form, MPI_Request* request,
          PassOn pass_on) noexcept;

/// Counts a call that Tutti does not serve, and passes it on. Both texts last.
int pass_unserved(std::string_view name, PassOn pass_on, std::string_view reason) noexcept;

/// Once after each constructor that succeeded and is no duplication, unless it ran within another
/// or within this function. Tutti's own PMPI_ calls count too, as do those before `start`. `made`
/// may be MPI_COMM_NULL; `parent` is if not all ranks of an intracommunicator had to make the call.
/// Comm_split and Comm_create may have an intercommunicator for a parent.
void communicator_made(MPI_Comm parent, MPI_Comm made) noexcept;

/// Just before and after the host's Init. `start` is collective, and follows the roll call. It
/// never comes if Tutti cannot see the collectives, nor does `before_init` under TUTTI_DISABLE.
/// The back end ends itself from within the host's Finalize.
void before_init() noexcept;
void start(std::uint64_t roll_call_ticks) noexcept;
void note_loading(double seconds) noexcept;

/// The functions of tutti.h.
std::uint64_t calls_served() noexcept;
std::uint64_t calls_passed() noexcept;
const char* last_algorithm() noexcept;
const char* last_parameters() noexcept;
const char* last_transport() noexcept;
int force_algorithm(MPI_Comm comm, const char* choices) noexcept;

}  // namespace tutti::mpi
