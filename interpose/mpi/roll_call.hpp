#pragma once

namespace tutti::mpi {

/// Returns once every rank of MPI_COMM_WORLD is known to run Tutti, right after the host's Init.
/// Otherwise it names the cause and ends the job.
void call_the_roll();

}  // namespace tutti::mpi
