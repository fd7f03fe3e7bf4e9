#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "transport/shm/shared_memory.hpp"

namespace tutti {
namespace {

[[noreturn]] void fail(const char* step, int error = errno) {
  throw std::system_error{error, std::generic_category(), step};
}

class Descriptor {
 public:
  Descriptor(int number, const char* step) : number_(number) {
    if (number < 0) {
      fail(step);
    }
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

/// Reserves every page now: running out later would be a SIGBUS.
void reserve(int descriptor) {
  rlimit file_size{};
  // Going past this limit would raise a signal, not return an error.
  if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < sizeof(Arena)) {
    fail("reserving it", EFBIG);
  }
  if (fchmod(descriptor, S_IRUSR | S_IWUSR) != 0) {
    fail("making it private");
  }
  int error = EINTR;
  while (error == EINTR) {
    error = posix_fallocate(descriptor, 0, sizeof(Arena));
  }
  if (error != 0) {
    fail("reserving it", error);
  }
}

struct Offer {
  pid_t process = 0;
  int descriptor = -1;
  const std::uint64_t* identity = nullptr;
};

struct Outcome {
  std::array<char, 127> failure{};
  bool can_read_peers = true;

  template <typename Step>
  void attempt(Step step) {
    try {
      step();
    } catch (const std::system_error& error) {
      fmt::format_to_n(failure.data(), failure.size() - 1, "{}", error.what());
    }
  }
};

std::shared_ptr<Arena> map_arena(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0 || status.st_size != sizeof(Arena)) {
    fail("finding a neighbour's", ESRCH);
  }
  void* address = mmap(nullptr, sizeof(Arena), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (address == MAP_FAILED) {
    fail("mapping it");
  }
  // A forked child must not keep it alive.
  madvise(address, sizeof(Arena), MADV_DONTFORK);
  return {static_cast<Arena*>(address), [](Arena* arena) { munmap(arena, sizeof(Arena)); }};
}

void read_from_process(pid_t process, const void* address, void* into, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const iovec local{static_cast<std::byte*>(into) + done, bytes - done};
    const iovec remote{static_cast<std::byte*>(const_cast<void*>(address)) + done, bytes - done};
    const ssize_t copied = process_vm_readv(process, &local, 1, &remote, 1, 0);
    if (copied <= 0) {
      fail("process_vm_readv");
    }
    done += static_cast<std::size_t>(copied);
  }
}

}  // namespace

std::unique_ptr<SharedMemory> SharedMemory::connect(Bootstrap& job,
                                                    const std::vector<int>& neighbours,
                                                    std::uint64_t job_key, bool is_threaded,
                                                    std::string& failure) {
  std::vector<Peer> peers(job.members().size());
  const auto identity_of = [&](int rank) { return job_key + static_cast<std::uint64_t>(rank); };

  Outcome outcome;
  Offer offer{.process = getpid()};
  std::unique_ptr<Descriptor> file;
  if (!neighbours.empty()) {
    outcome.attempt([&] {
      file = std::make_unique<Descriptor>(memfd_create("tutti", MFD_CLOEXEC), "creating it");
      reserve(file->number());
      Peer& own = peers[static_cast<std::size_t>(job.own_index())];
      own.arena = map_arena(file->number());
      own.arena->identity = identity_of(job.own_index());
      offer.descriptor = file->number();
      offer.identity = &own.arena->identity;
    });
  }
  const std::vector<Offer> offers = all_gather(job, offer);

  const auto attach = [&](int rank) {
    const Offer& theirs = offers[static_cast<std::size_t>(rank)];
    if (theirs.descriptor < 0) {
      return;
    }
    const std::string path = fmt::format("/proc/{}/fd/{}", theirs.process, theirs.descriptor);
    const Descriptor opened{open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK),
                            "opening a neighbour's through /proc"};
    Peer& peer = peers[static_cast<std::size_t>(rank)];
    peer = {map_arena(opened.number()), theirs.process};
    // In another process namespace, the same numbers name something else.
    if (peer.arena->identity != identity_of(rank)) {
      fail("finding a neighbour's", ESRCH);
    }
    Outcome probe;
    std::uint64_t seen = 0;
    probe.attempt([&] { read_from_process(theirs.process, theirs.identity, &seen, sizeof seen); });
    outcome.can_read_peers = outcome.can_read_peers && seen == identity_of(rank);
  };
  if (offer.descriptor >= 0) {
    outcome.attempt([&] { std::ranges::for_each(neighbours, attach); });
  }

  const std::vector<Outcome> outcomes = all_gather(job, outcome);
  for (std::size_t rank = 0; rank < outcomes.size(); ++rank) {
    if (outcomes[rank].failure.front() != '\0') {
      failure = fmt::format("rank {} failed in {}", rank, outcomes[rank].failure.data());
      return nullptr;
    }
  }
  return std::make_unique<SharedMemory>(std::move(peers), job.own_index(), is_threaded,
                                        std::ranges::all_of(outcomes, &Outcome::can_read_peers));
}

void SharedMemory::read_from(int job_rank, const void* address, void* into,
                             std::size_t bytes) const {
  read_from_process(peer(job_rank).process, address, into, bytes);
}

}  // namespace tutti
