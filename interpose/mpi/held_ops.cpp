#include "mpi/held_ops.hpp"

#include <mutex>
#include <unordered_map>

namespace tutti::mpi {
namespace {

struct HeldOps {
  struct Hold {
    int users = 0;
    bool is_freed = false;
  };

  std::mutex mutex;
  std::unordered_map<MPI_Op, Hold> holds;
};

HeldOps& held_ops() {
  static auto* const instance = new HeldOps;
  return *instance;
}

}  // namespace

[[gnu::noinline]] void hold_op(MPI_Op op) {
  const std::lock_guard lock{held_ops().mutex};
  ++held_ops().holds[op].users;
}

[[gnu::noinline]] void release_op(MPI_Op op) {
  std::unique_lock lock{held_ops().mutex};
  const auto hold = held_ops().holds.find(op);
  if (--hold->second.users == 0) {
    const bool is_freed = hold->second.is_freed;
    held_ops().holds.erase(hold);
    lock.unlock();
    if (is_freed) {
      PMPI_Op_free(&op);
    }
  }
}

bool free_op_later(MPI_Op op) {
  const std::lock_guard lock{held_ops().mutex};
  const auto hold = held_ops().holds.find(op);
  return hold != held_ops().holds.end() && (hold->second.is_freed = true);
}

}  // namespace tutti::mpi
