#pragma once

#include "runtime/prepare/arguments.hpp"

namespace tutti::mpi {

/// MPI forbids a rank's own input and output to be one buffer. MPIs differ in where they let that
/// pass, so this asks the native one, on a communicator of one rank. It raises no MPI error.
int error_for_aliasing(const Arguments& arguments);

}  // namespace tutti::mpi
