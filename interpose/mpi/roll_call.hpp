#pragma once

#include "back_end.h"

namespace tutti::mpi {

/// Returns once every rank of MPI_COMM_WORLD is known to run Tutti, right after the native Init.
/// Otherwise it names the cause and ends the job. False, on all ranks and after one message, if any
/// has a rival: its calls would go to the native MPI, and the others' would wait for them in Tutti.
/// False too in a job that tolerates faults.
bool call_the_roll(tutti_rival rival) noexcept;

}  // namespace tutti::mpi
