// The standard ABI of MPI 5. Any MPI may be behind it, so nothing beyond the standard is used.
#include "abi/abi.hpp"

namespace tutti::mpi::abi {

bool register_progress_hook(void (* /*hook*/)()) { return false; }
void unregister_progress_hook() {}
bool runs_progress_hook_in_every_wait() { return false; }
bool set_yielding(bool /*yields*/) { return false; }
bool tolerates_faults() { return false; }

std::string_view fault_of_release(const ReductionCall& /*reduction*/) { return {}; }

std::optional<Kind> kind_of_optional(MPI_Datatype type) {
  if (is_among(type, {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8})) {
    return Kind::integer;
  }
  if (is_among(type, {MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8})) {
    return Kind::logical;
  }
  if (is_among(type, {MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16})) {
    return Kind::real;
  }
  return is_among(type, {MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32}) ? std::optional{Kind::complex}
                                                                      : std::nullopt;
}

namespace fortran {

/// The ABI is C's alone. Fortran bindings over it are served where they call the MPI_ functions.
bool needs_entry_point(tutti_call /*call*/, tutti_binding /*binding*/, tutti_finder /*find*/) {
  return false;
}

bool calls_pmpi() { return false; }
bool can_convert() { return false; }
void* buffer(void* argument) { return argument; }
MPI_Comm comm(int handle) { return PMPI_Comm_fromint(handle); }
MPI_Datatype type(int handle) { return PMPI_Type_fromint(handle); }
MPI_Op op(int handle) { return PMPI_Op_fromint(handle); }
MPI_Request request(int handle) { return PMPI_Request_fromint(handle); }
int handle_of(MPI_Request request) { return PMPI_Request_toint(request); }

}  // namespace fortran
}  // namespace tutti::mpi::abi
