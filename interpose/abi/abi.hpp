// What differs between MPIs. A back end is linked with one of openmpi.cpp, mpich.cpp and
// standard.cpp. The MPI that runs may be another release than that of our mpi.h, or a relative.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "back_end.h"
#include "common/collective.hpp"
#include "common/operation.hpp"

namespace tutti::mpi::abi {

/// Has the native MPI call `hook` whenever it makes progress. False if it has no way to. The hook
/// may run on any thread that is within MPI, and must not wait. It may start and test messages and
/// apply ops. There is one at a time. Undo it by the callbacks of Finalize.
[[nodiscard]] bool register_progress_hook(void (*hook)());
void unregister_progress_hook();
/// Whether no function of MPI blocks without running it. All ranks get the same answer.
bool runs_progress_hook_in_every_wait();
/// Says whether a test that finds nothing may give up the processor; returns whether it might.
bool set_yielding(bool yields);

/// Whether the job may go on without a rank, or revoke a communicator. All ranks get the same
/// answer, with no message.
bool tolerates_faults();

/// What the ranks of a reduction all know of it.
struct ReductionCall {
  Collective collective;
  MPI_Datatype type;
  std::optional<Operation> operation;  ///< None for a program's own op.
  int root = 0;
  std::size_t bytes = 0;
};

/// Why the native MPI must not be trusted with the reduction, as a literal; empty if it can be.
std::string_view known_fault(const ReductionCall& reduction);

/// The part of `known_fault` that only some releases with this ABI have.
std::string_view fault_of_release(const ReductionCall& reduction);

/// Whether such a call, in any form, can fail where ranks describe one signature by different
/// types. No rank knows the others' types, so that holds for all of the collective's calls.
bool fails_on_mixed_types(Collective collective);
/// For a non-blocking or persistent call. All ranks of the communicator get the same answer.
bool crashes_in_flight(Collective collective, MPI_Comm comm);

/// Whether MPI_Dist_graph_create can hang, depending on how many non-blocking collectives its
/// parent has had. Tutti changes that number, by its own calls and by those that it serves.
bool mixes_up_tags_of_graphs();

/// Whether MPI_Get_library_version starts with this, each run of white space being one space.
bool is_release(std::string_view start);

inline bool is_among(MPI_Datatype type, std::initializer_list<MPI_Datatype> types) {
  return std::find(types.begin(), types.end(), type) != types.end();
}

enum class Kind : std::uint8_t { integer, logical, real, complex, bfloat16 };

/// For the types that an MPI need not have: Fortran's sized ones, and 16-bit floats.
std::optional<Kind> kind_of_optional(MPI_Datatype type);

namespace fortran {

/// Whether the bindings that take buffers call the PMPI_ functions of C, not the MPI_ ones.
bool calls_pmpi();

/// Whether such calls would bypass our C entry points. If so, it readies the functions below.
bool needs_entry_point(tutti_call call, tutti_binding binding, tutti_finder find);

/// Whether the arguments of those calls can be turned into C's.
bool can_convert();

/// Fortran's MPI_IN_PLACE and MPI_BOTTOM become C's.
void* buffer(void* argument);

MPI_Comm comm(int handle);
MPI_Datatype type(int handle);
MPI_Op op(int handle);
MPI_Request request(int handle);
int handle_of(MPI_Request request);

}  // namespace fortran
}  // namespace tutti::mpi::abi
