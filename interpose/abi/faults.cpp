// The faults that are found across the ABIs.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "abi/abi.hpp"
#include "common/text.hpp"
#include "reduce/kernels.hpp"

namespace tutti::mpi::abi {
namespace {

std::string_view fault_of_operation(Operation operation, MPI_Datatype type) {
  using enum Element;
  const Element element = operation.element;
  if (operation.op == Op::max || operation.op == Op::min) {
    if (!is_integer(element)) {
      return "a host MPI's MIN and MAX of NaNs and signed zeros depend on its algorithm";
    }
    if (!is_signed_integer(element)) {
      return "some host MPIs compare unsigned integers as signed ones";
    }
    if (type == MPI_OFFSET) {
      return "some host MPIs compare MPI_OFFSET as unsigned";
    }
  }
  if (element == float128 || element == complex_float128) {
    return "some host MPIs take REAL*16 for C's long double";
  }
  if (element == float16 || element == bfloat16) {
    return "some host MPIs name 16-bit floats but cannot reduce them";
  }
  if (operation.op == Op::sum && is_integer(element) && size_of(element) <= 2) {
    return "some host MPIs saturate sums of 8-bit and 16-bit integers";
  }
  return {};
}

bool is_open_mpi_4() {
  static const bool is_it = is_release("Open MPI v4");
  return is_it;
}

}  // namespace

std::string_view known_fault(const ReductionCall& reduction) {
  // Whether the type is a derived one is not sure to be the same on all ranks.
  if (!reduction.operation) {
    return "some host MPIs corrupt memory when a program's op reduces a derived type";
  }
  const std::string_view fault = fault_of_release(reduction);
  return fault.empty() ? fault_of_operation(*reduction.operation, reduction.type) : fault;
}

/// Open MPI 4 crashes, and MPICH 4.0 gives wrong data, where a message is cut within an item of
/// over 16 bytes that only one side has to pack. Each rank of Open MPI 4 also picks Allgatherv's
/// algorithm by the size of its own type.
bool fails_on_mixed_types(Collective collective) {
  static const bool is_faulty = is_open_mpi_4() || is_release("MPICH Version: 4.0");
  return is_faulty && !reduces(collective) && collective != Collective::barrier;
}

/// Open MPI 4 takes an Alltoallw in flight to have a type for each neighbour, and reads past the
/// array.
bool crashes_in_flight(Collective collective, MPI_Comm comm) {
  int topology = MPI_UNDEFINED;
  return is_open_mpi_4() && collective == Collective::alltoallw &&
         PMPI_Topo_test(comm, &topology) == MPI_SUCCESS && topology != MPI_UNDEFINED;
}

/// Open MPI sends the edges with two tags that its non-blocking collectives also count through.
bool mixes_up_tags_of_graphs() {
  static const bool is_open_mpi = is_release("Open MPI");
  return is_open_mpi;
}

bool is_release(std::string_view start) {
  // Twice the room: the limit is the running MPI's, not that of our header.
  std::array<char, 2 * MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  PMPI_Get_library_version(text.data(), &length);
  return fmt::to_string(fmt::join(split(text.data(), " \t\n"), " ")).starts_with(start);
}

}  // namespace tutti::mpi::abi
