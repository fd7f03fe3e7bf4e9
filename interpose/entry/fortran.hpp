// Turns Fortran's arguments into C's.
#pragma once

#include <mpi.h>

#include <type_traits>

#include "abi/abi.hpp"
#include "back_end.h"

namespace tutti::mpi::fortran {

using abi::fortran::can_convert;
using abi::fortran::needs_entry_point;

constexpr bool is_fortran(tutti_binding binding) {
  return binding == tutti_binding_fortran || binding == tutti_binding_f08;
}

/// Fortran passes everything by reference. An mpi_f08 handle is a struct of one integer.
template <typename C>
C to_c(void* argument) {
  const auto* integer = static_cast<const int*>(argument);
  // Where handles are ints, they have the same value in both languages.
  if constexpr (std::is_same_v<C, int>) {
    return *integer;
  } else if constexpr (std::is_same_v<C, MPI_Comm>) {
    return abi::fortran::comm(*integer);
  } else if constexpr (std::is_same_v<C, MPI_Datatype>) {
    return abi::fortran::type(*integer);
  } else if constexpr (std::is_same_v<C, MPI_Op>) {
    return abi::fortran::op(*integer);
  } else if constexpr (std::is_same_v<C, const int*> || std::is_same_v<C, const MPI_Aint*> ||
                       std::is_same_v<C, const MPI_Datatype*>) {
    return static_cast<C>(argument);  // The types are converted as they are read.
  } else {
    return abi::fortran::buffer(argument);
  }
}

}  // namespace tutti::mpi::fortran
