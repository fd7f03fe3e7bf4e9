#include "mpi/handles.hpp"

#include "abi/abi.hpp"
#include "mpi/datatypes.hpp"
#include "mpi/ops.hpp"
#include "mpi/user_op.hpp"

namespace tutti::mpi {

const Datatype* NativeHandles::find_type(Handle type) {
  return find_datatype(from_handle<MPI_Datatype>(type));
}

std::uint64_t NativeHandles::type_generation() { return datatype_generation(); }

Handle NativeHandles::type_at(const void* types, int index, bool is_fortran) {
  return to_handle(is_fortran ? abi::fortran::type(static_cast<const int*>(types)[index])
                              : static_cast<const MPI_Datatype*>(types)[index]);
}

std::optional<Reduction> NativeHandles::find_reduction(Handle op_handle, Handle type_handle,
                                                       const TypeMap& map) {
  const auto op = from_handle<MPI_Op>(op_handle);
  const auto type = from_handle<MPI_Datatype>(type_handle);
  if (!is_predefined(op)) {
    return Reduction{.user_op = std::make_unique<NativeUserOp>(op, type, map)};
  }
  const std::optional<Operation> operation = find_operation(op, type);
  return operation ? std::optional{Reduction{operation}} : std::nullopt;
}

bool NativeHandles::is_commutative(Handle op) {
  int commutes = 0;
  PMPI_Op_commutative(from_handle<MPI_Op>(op), &commutes);
  return commutes != 0;
}

std::string_view NativeHandles::known_fault(const Call& call, Handle type) {
  return abi::known_fault({.collective = call.collective,
                           .type = from_handle<MPI_Datatype>(type),
                           .operation = call.reducer.user_op == nullptr
                                            ? std::optional{call.reducer.operation}
                                            : std::nullopt,
                           .root = call.root,
                           .bytes = call.bytes});
}

bool NativeHandles::fails_on_mixed_types(Collective collective) {
  return abi::fails_on_mixed_types(collective);
}

}  // namespace tutti::mpi
