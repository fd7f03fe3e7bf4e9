// Programs that go wrong on purpose, and looks at what Tutti holds. The scripts judge the outcome.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "call.hpp"

namespace suite {
namespace {

using enum Collective;

/// The last rank departs from the others `--in=collective`, `size`, `op`, `type`, `root` or
/// `block`.
TEST_CASE(mismatch, when_named) {
  perform_each(2, 0);
  const std::string aspect = option_values("in").at(0);
  Call call{aspect == "root" ? bcast : aspect == "block" ? alltoallv : allreduce, 10};
  if (rank_in() == size_of() - 1) {
    call.collective = aspect == "collective" ? scan : call.collective;
    call.count += aspect == "size" || aspect == "block" ? 5 : 0;
    call.seed = aspect == "root" ? 1 : 0;
    call.item = aspect == "op"     ? &predefined_item("MPI_MAX of MPI_INT")
                : aspect == "type" ? &predefined_item("MPI_SUM of MPI_FLOAT")
                                   : call.item;
  }
  perform(call);
  fail("the mismatch went unnoticed");
}

TEST_CASE(last_bcast_has_more_room, when_named) {
  std::vector<int> values(1000);
  MPI_Bcast(values.data(), rank_in() == 0 ? 1 : 1000, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Finalize();
  std::exit(0);
}

/// Rank 1 comes `--late=MILLISECONDS` after the others to an all-reduce of `--count` ints.
TEST_CASE(latecomer, when_named) {
  perform_each(2, 0);
  nap(rank_in() == 1 ? number_option("late", 0) * 1000 : 0);
  perform({allreduce, static_cast<int>(number_option("count", 1))});
}

/// With `--kill`, a timer kills rank 1, all but surely in the middle of a call.
TEST_CASE(endless, when_named) {
  perform_each(2, 0);
  fmt::print("process {}\n", getpid());
  std::fflush(stdout);
  if (rank_in() == 1 && !option_values("kill").empty()) {
    std::signal(SIGALRM, [](int) { std::raise(SIGKILL); });
    ualarm(100'000, 0);
  }
  std::vector<double> values(1 << 18);
  while (MPI_Allreduce(MPI_IN_PLACE, values.data(), 1 << 18, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD) ==
         MPI_SUCCESS) {
  }
  fail("a call returned an error");
}

struct Mapping {
  std::string addresses;
  long inode = 0;
};

std::vector<Mapping> arena_mappings() {
  std::vector<Mapping> mappings;
  std::ifstream maps{"/proc/self/maps"};
  for (std::string line; std::getline(maps, line);) {
    if (line.find("memfd:tutti") != std::string::npos) {
      Mapping& mapping = mappings.emplace_back();
      std::string unused;
      std::istringstream{line} >> mapping.addresses >> unused >> unused >> unused >> mapping.inode;
    }
  }
  require(!mappings.empty(), "no shared memory is mapped");
  return mappings;
}

TEST_CASE(bounded_shared_memory, when_named) {
  std::vector<MPI_Comm> comms(100);
  for (MPI_Comm& comm : comms) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    perform({alltoall, 1, 0, comm});
    perform({alltoall, 200, 0, comm});
  }
  perform_each(30'000, 0, comms[0]);
  require(was_served(), "the long calls were passed on");
  long bytes = 0;
  for (const Mapping& mapping : arena_mappings()) {
    const std::string end = mapping.addresses.substr(mapping.addresses.find('-') + 1);
    bytes += std::stol(end, nullptr, 16) - std::stol(mapping.addresses, nullptr, 16);
  }
  say(fmt::format("{} KiB of shared memory a rank", bytes / size_of() >> 10));
  require(bytes <= size_of() * (4L << 20), "the job has more than 4 MiB of shared memory a rank");
  for (MPI_Comm& comm : comms) {
    MPI_Comm_free(&comm);
  }
}

/// Needs root, to become another user. It gives that user more than the job ever shows: a
/// descriptor of the arena in the user's own process, which it then tries to open.
TEST_CASE(private_shared_memory, when_named) {
  perform_each(2, 0);
  const std::string path =
      fmt::format("/proc/{}/map_files/{}", getpid(), arena_mappings()[0].addresses);
  const int handle = open(path.c_str(), O_PATH);
  const std::string own_path = fmt::format("/proc/self/fd/{}", handle);
  require(open(own_path.c_str(), O_RDONLY) >= 0, "even the owner cannot open the arena");
  const pid_t child = fork();
  if (child == 0) {
    constexpr uid_t nobody = 65534;
    const bool is_kept_out = setgid(nobody) == 0 && setuid(nobody) == 0 &&
                             open(path.c_str(), O_RDONLY) < 0 &&
                             open(own_path.c_str(), O_RDONLY) < 0;
    _exit(is_kept_out ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  require(status == 0, "another user can open the arena");
}

}  // namespace
}  // namespace suite
