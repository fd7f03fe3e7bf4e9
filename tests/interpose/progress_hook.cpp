// On two ranks: the hook runs while rank 0 is blocked in MPI_Recv, for rank 1 sends only once it
// has.
#include <dlfcn.h>

#include <atomic>
#include <new>

#include "abi/abi.hpp"
#include "checks.h"

namespace {

std::atomic<int>* hook_runs = nullptr;

void count_run() { ++*hook_runs; }

void receive_when_told(int rank, bool is_hooked) {
  if (rank == 0) {
    MPI_Recv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return;
  }
  for (const int before = *hook_runs; is_hooked && *hook_runs < before + 1000;) {
  }
  MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
}

}  // namespace

int main() {
  using namespace tutti::mpi::abi;
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Aint bytes = sizeof *hook_runs;
  int unit = 1;
  void* place = nullptr;
  MPI_Win_allocate_shared(bytes, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &place, &window);
  MPI_Win_shared_query(window, 0, &bytes, &unit, &place);
  hook_runs = new (place) std::atomic<int>{0};
  MPI_Barrier(MPI_COMM_WORLD);

  const bool has_hooks = dlsym(RTLD_DEFAULT, "opal_progress") != nullptr;
  for (int round = 0; round < 2; ++round) {
    CHECK(rank != 0 || register_progress_hook(count_run) == has_hooks);
    receive_when_told(rank, has_hooks);
    unregister_progress_hook();
    const int runs = *hook_runs;
    MPI_Barrier(MPI_COMM_WORLD);
    receive_when_told(rank, false);
    CHECK(rank != 0 || *hook_runs == runs);
  }
  MPI_Win_free(&window);
  // Finalize must not wait for a hook that was undone just before.
  CHECK(register_progress_hook([] {}) == has_hooks);
  unregister_progress_hook();
  return MPI_Finalize();
}
