#include "harness/job.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdlib>

#include "common/mpi_name.hpp"
#include "common/text.hpp"
#include "harness/timing.hpp"
#include "harness/workload.hpp"
#include "report/display.hpp"

namespace tutti::bench {
namespace {

std::string host_mpi_name() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int length = 0;
  PMPI_Get_library_version(version.data(), &length);
  return short_mpi_name(version.data());
}

int host_count() {
  MPI_Comm host = MPI_COMM_NULL;
  PMPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int hosts = rank_in(host) == 0 ? 1 : 0;
  PMPI_Comm_free(&host);
  PMPI_Allreduce(MPI_IN_PLACE, &hosts, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return hosts;
}

/// An MPI that does not understand its launcher makes a job of each rank.
void check_launcher() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* started = std::getenv(variable)) {
      if (size_of(MPI_COMM_WORLD) == 1 && std::string_view{started} != "1") {
        throw InputError{fmt::format(
            "the launcher started {} ranks, but {} sees one; use that MPI's launcher or srun's "
            "--mpi for it, or put the right MPI's libraries on LD_LIBRARY_PATH",
            printable(started), host_mpi_name())};
      }
      return;
    }
  }
}

}  // namespace

int run_job(std::string_view program, int argc, char** argv,
            int (*body)(const std::vector<std::string>& arguments)) {
  MPI_Init(&argc, &argv);
  int status = 2;
  try {
    check_launcher();
    status = body({argv + 1, argv + argc});
  } catch (const InputError& error) {
    say(fmt::format("{}: {}\n", program, error.what()), stderr);
  } catch (const std::exception& error) {
    const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    fmt::print(stderr, "{}: rank {}: {}\n", program, rank_in(MPI_COMM_WORLD),
               lacks_memory ? "out of memory; use smaller sizes" : error.what());
    PMPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return status;
}

void say(std::string_view text, std::FILE* stream) {
  if (rank_in(MPI_COMM_WORLD) == 0) {
    std::fwrite(text.data(), 1, text.size(), stream);
    std::fflush(stream);
  }
}

void on_first_rank(const std::function<void()>& action) {
  std::string failure;
  try {
    if (rank_in(MPI_COMM_WORLD) == 0) {
      action();
    }
  } catch (const InputError& error) {
    failure = error.what();
  }
  if (!holds_everywhere(failure.empty(), MPI_COMM_WORLD)) {
    throw InputError{failure};
  }
}

BenchResult describe_run(bool is_fresh, bool is_in_place) {
  return {host_mpi_name(), size_of(MPI_COMM_WORLD), host_count(), is_fresh, is_in_place};
}

}  // namespace tutti::bench
