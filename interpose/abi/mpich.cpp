// MPICH's ABI, which Intel MPI, MVAPICH and Cray's MPI share. Its handles are ints, with the same
// values in Fortran, whose bindings call the C MPI_ functions.
#include "abi/abi.hpp"

namespace tutti::mpi::abi {
namespace {

// The ABI fixes these, but the headers of older releases lack them.
constexpr MPI_Datatype real2 = 0x4c000226;
constexpr MPI_Datatype c_float16 = 0x4c000246;
constexpr MPI_Datatype c_bfloat16 = 0x4c00024c;
constexpr MPI_Datatype logical1 = 0x4c000147;
constexpr MPI_Datatype logical2 = 0x4c000248;
constexpr MPI_Datatype logical4 = 0x4c000449;
constexpr MPI_Datatype logical8 = 0x4c00084a;

}  // namespace

bool register_progress_hook(void (* /*hook*/)()) { return false; }
void unregister_progress_hook() {}
bool runs_progress_hook_in_every_wait() { return false; }
bool set_yielding(bool /*yields*/) { return false; }
bool tolerates_faults() { return false; }

std::string_view fault_of_release(const ReductionCall& reduction) {
  static const bool is_version_4_0 = is_release("MPICH Version: 4.0");
  if (is_version_4_0 && reduction.collective == Collective::reduce && reduction.root != 0 &&
      reduction.bytes > 2048) {
    return "MPICH 4.0 crashes if the root reduces in place";
  }
  return {};
}

std::optional<Kind> kind_of_optional(MPI_Datatype type) {
  if (is_among(type, {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8})) {
    return Kind::integer;
  }
  if (is_among(type, {logical1, logical2, logical4, logical8})) {
    return Kind::logical;
  }
  if (is_among(type, {real2, MPI_REAL4, MPI_REAL8, MPI_REAL16, c_float16})) {
    return Kind::real;
  }
  if (is_among(type, {MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32})) {
    return Kind::complex;
  }
  return type == c_bfloat16 ? std::optional{Kind::bfloat16} : std::nullopt;
}

namespace fortran {

/// mpi_f08 calls the PMPI_ function where there is no buffer to convert.
bool needs_entry_point(tutti_call call, tutti_binding binding, tutti_finder /*find*/) {
  return call == tutti_call_barrier && binding == tutti_binding_f08;
}

bool calls_pmpi() { return false; }
bool can_convert() { return true; }
void* buffer(void* argument) { return argument; }
MPI_Comm comm(int handle) { return handle; }
MPI_Datatype type(int handle) { return handle; }
MPI_Op op(int handle) { return handle; }
MPI_Request request(int handle) { return handle; }
int handle_of(MPI_Request request) { return request; }

}  // namespace fortran
}  // namespace tutti::mpi::abi
