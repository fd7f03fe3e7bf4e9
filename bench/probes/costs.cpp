// What Tutti costs a job. bench/costs runs it with and without Tutti preloaded.
//
//   costs start    a job that does next to nothing, from before Init to after Finalize
//   costs use      short-lived communicators, and the shared memory after many long calls
#include <fstream>
#include <sstream>

#include "harness/race.hpp"
#include "harness/timing.hpp"
#include "probes/figure.hpp"

namespace tutti::bench {
namespace {

bool is_first_rank = false;

template <auto duplicate, auto allreduce, auto release>
double time_short_lives() {
  constexpr int calls = 200;
  return time_back_to_back(
      MPI_COMM_WORLD, calls, [] {},
      [] {
        MPI_Comm comm = MPI_COMM_NULL;
        const double one = 1;
        double sum = 0;
        duplicate(MPI_COMM_WORLD, &comm);
        allreduce(&one, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
        release(&comm);
      });
}

void compare_short_lives() {
  constexpr int rounds = 21;
  Standing ours;
  Standing host;
  for (int round = 0; round < rounds; ++round) {
    ours.seconds.push_back(time_short_lives<MPI_Comm_dup, MPI_Allreduce, MPI_Comm_free>());
    host.seconds.push_back(time_short_lives<PMPI_Comm_dup, PMPI_Allreduce, PMPI_Comm_free>());
  }
  say_figure("Dup, Allreduce and free (us)", 1e6 * median_of(ours.seconds));
  say_figure("Dup, Allreduce and free over the host's time in alternating rounds",
             speedup_of(host, ours).median);
}

double shared_bytes_mapped() {
  double bytes = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    char dash = 0;
    std::string permissions;
    std::istringstream{line} >> std::hex >> start >> dash >> end >> permissions;
    bytes += permissions.ends_with('s') ? static_cast<double>(end - start) : 0;
  }
  return bytes;
}

/// Each rank maps what all ranks of the host share, the host MPI's segments too.
void measure_shared_memory() {
  std::vector<MPI_Comm> comms(32);
  for (MPI_Comm& comm : comms) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (const Collective collective : {Collective::allreduce, Collective::alltoall}) {
      Workload({collective, 1 << 20}, comm).call(Side::tutti);
    }
  }
  say_figure("Shared memory a rank after long calls on 32 communicators (MiB)",
             shared_bytes_mapped() / size_of(MPI_COMM_WORLD) / (1 << 20));
  for (MPI_Comm& comm : comms) {
    MPI_Comm_free(&comm);
  }
}

int run(const std::vector<std::string>& arguments) {
  if (arguments == std::vector<std::string>{"start"}) {
    is_first_rank = rank_in(MPI_COMM_WORLD) == 0;
    Workload({Collective::allreduce, 8}, MPI_COMM_WORLD).call(Side::tutti);
  } else {
    compare_short_lives();
    measure_shared_memory();
  }
  return 0;
}

}  // namespace
}  // namespace tutti::bench

int main(int argc, char** argv) {
  using namespace tutti::bench;
  int status = 0;
  const double seconds = seconds_of([&] { status = run_job("costs", argc, argv, run); });
  if (is_first_rank) {
    std::printf("Init to Finalize (ms)\t%.3f\n", 1e3 * seconds);
  }
  return status;
}
