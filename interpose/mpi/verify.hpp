// TUTTI_VERIFY. Both checks are collective, and end the job with a message if they fail.
#pragma once

#include "mpi/communicator.hpp"

namespace tutti::mpi {

/// Compares the ranks' calls. `prepared` is null where the arguments are for the host to judge.
void verify_arguments(Communicator& view, const Arguments& arguments, const Prepared* prepared);

/// Runs the call, and compares the result with the host's for the same input.
void run_and_verify(Communicator& view, const Prepared& prepared, PassOn pass_on);

}  // namespace tutti::mpi
