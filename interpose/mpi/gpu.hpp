#pragma once

namespace tutti::mpi {

/// Whether a collective's buffers might be GPU memory: the host MPI takes it, and there is a GPU.
bool may_get_gpu_buffers();

}  // namespace tutti::mpi
