// Turns Fortran's arguments into C's.
#pragma once

#include <mpi.h>

#include <type_traits>

#include "back_end.h"

namespace tutti::mpi::fortran {

constexpr bool is_fortran(tutti_binding binding) {
  return binding == tutti_binding_fortran || binding == tutti_binding_f08;
}

/// Whether calls in this binding need an entry point of ours. If so, it readies `buffer`.
bool needs_entry_point(tutti_call call, tutti_binding binding, tutti_finder find);

/// False if this MPI, or the one that we were built for, has 8-byte Fortran integers.
bool can_convert();

/// Fortran's MPI_IN_PLACE and MPI_BOTTOM become C's.
void* buffer(void* argument);

/// Fortran passes everything by reference. An mpi_f08 handle is a struct of one such integer.
template <typename C>
C to_c(void* argument) {
  const auto* integer = static_cast<const MPI_Fint*>(argument);
  // MPICH's handles are ints, with the same value in both languages.
  if constexpr (std::is_same_v<C, int>) {
    return static_cast<int>(*integer);
  } else if constexpr (std::is_same_v<C, MPI_Comm>) {
    return PMPI_Comm_f2c(*integer);
  } else if constexpr (std::is_same_v<C, MPI_Datatype>) {
    return PMPI_Type_f2c(*integer);
  } else if constexpr (std::is_same_v<C, MPI_Op>) {
    return PMPI_Op_f2c(*integer);
  } else if constexpr (std::is_same_v<C, const int*>) {
    return static_cast<const int*>(argument);
  } else {
    return buffer(argument);
  }
}

}  // namespace tutti::mpi::fortran
