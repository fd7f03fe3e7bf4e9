#pragma once

namespace tutti::mpi {

/// Whether a collective's buffers might be GPU memory: there is a GPU, and the native MPI may take
/// its memory. For use after the native Init.
bool may_get_gpu_buffers();

}  // namespace tutti::mpi
