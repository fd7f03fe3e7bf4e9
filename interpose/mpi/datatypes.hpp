#pragma once

#include <mpi.h>

#include <cstdint>
#include <optional>

#include "common/operation.hpp"
#include "datatype/type_map.hpp"

namespace tutti::mpi {

struct Datatype {
  TypeMap map;
  bool is_predefined = false;
  int combiner = MPI_COMBINER_NAMED;
};

/// Once, after the host's Init, and once within its Finalize.
void start_datatypes();
void stop_datatypes();

/// A communicator of one rank whose errors return, on which the native MPI can be asked about
/// arguments without the program's handlers hearing.
MPI_Comm quiet_self();

/// Null if the host would reject the handle: a null or an uncommitted type. It raises no MPI error.
/// The result lives as long as the type does, which another thread may free during a call that uses
/// it: keep a copy of the map. Any thread may call.
const Datatype* find_datatype(MPI_Datatype type);

/// Rises whenever a derived type that `find_datatype` has seen is freed: while it stays the same,
/// so does the meaning of their handles.
std::uint64_t datatype_generation();

}  // namespace tutti::mpi
