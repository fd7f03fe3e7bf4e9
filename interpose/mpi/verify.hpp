// TUTTI_VERIFY. Both checks are collective, and end the job with a message if they fail.
#pragma once

#include "mpi/communicator.hpp"

namespace tutti::mpi {

/// Compares the ranks' calls. `planned` is null where the arguments are for the native MPI to
/// judge.
void verify_arguments(Communicator& view, const Arguments& arguments, const PlannedCall* planned);

/// Runs the call, and compares the result with the native MPI's for the same input.
Outcome run_and_verify(Communicator& view, const PlannedCall& planned, PassOn pass_on);
Outcome run_and_verify_edges(Communicator& view, const PlannedCall& planned, PassOn pass_on);

}  // namespace tutti::mpi
