#pragma once

#include <mutex>

namespace tutti {

/// A process whose MPI calls come from one thread at a time pays for no lock.
inline std::unique_lock<std::mutex> lock_if(bool is_threaded, std::mutex& mutex) {
  return is_threaded ? std::unique_lock{mutex} : std::unique_lock<std::mutex>{};
}

}  // namespace tutti
