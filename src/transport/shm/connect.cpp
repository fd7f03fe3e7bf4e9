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

class File {
 public:
  File(int number, const char* step) : number_(number) {
    if (number < 0) {
      fail(step);
    }
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(number_); }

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

struct Attachment {
  bool has_failed = false;
  bool can_read_peers = true;
};

/// Why the step failed; empty if it did not.
template <typename Step>
std::string failure_of(Step step) {
  try {
    step();
    return {};
  } catch (const std::system_error& error) {
    return error.what();
  }
}

std::shared_ptr<Arena> map_arena(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0 || status.st_size != sizeof(Arena)) {
    fail("finding a local rank's", ESRCH);
  }
  void* address = mmap(nullptr, sizeof(Arena), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (address == MAP_FAILED) {
    fail("mapping it");
  }
  // A forked child must not keep it alive.
  madvise(address, sizeof(Arena), MADV_DONTFORK);
  return {static_cast<Arena*>(address), [](Arena* arena) { munmap(arena, sizeof(Arena)); }};
}

bool read_from_process(pid_t process, const void* address, void* into, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const iovec local{static_cast<std::byte*>(into) + done, bytes - done};
    const iovec remote{static_cast<std::byte*>(const_cast<void*>(address)) + done, bytes - done};
    const ssize_t copied = process_vm_readv(process, &local, 1, &remote, 1, 0);
    if (copied <= 0) {
      return false;
    }
    done += static_cast<std::size_t>(copied);
  }
  return true;
}

}  // namespace

std::unique_ptr<SharedMemory> SharedMemory::connect(Bootstrap& job, const std::vector<int>& on_host,
                                                    std::uint64_t job_key, std::string& failure) {
  std::vector<Peer> peers(on_host.size());
  const auto own =
      static_cast<std::size_t>(std::ranges::find(on_host, job.own_index()) - on_host.begin());
  const auto identity_of = [&](int rank) { return job_key + static_cast<std::uint64_t>(rank); };

  Offer offer{.process = getpid()};
  std::unique_ptr<File> file;
  std::string own_failure = failure_of([&] {
    if (on_host.size() > Arena::most_local_ranks) {
      fail("finding room for so many local ranks", E2BIG);
    }
    file = std::make_unique<File>(memfd_create("tutti", MFD_CLOEXEC), "creating it");
    reserve(file->number());
    peers[own] = {map_arena(file->number()), offer.process, job.own_index()};
    peers[own].arena->identity = identity_of(job.own_index());
    offer.descriptor = file->number();
    offer.identity = &peers[own].arena->identity;
  });
  const std::vector<Offer> offers = all_gather(job, offer);

  Attachment attachment;
  const auto attach = [&](Peer& peer, int rank) {
    const Offer& theirs = offers[static_cast<std::size_t>(rank)];
    if (theirs.descriptor < 0 || peer.arena) {
      return;
    }
    const std::string path = fmt::format("/proc/{}/fd/{}", theirs.process, theirs.descriptor);
    const File opened{open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK),
                      "opening a local rank's through /proc"};
    peer = {map_arena(opened.number()), theirs.process, rank};
    // In another process namespace, the same numbers name something else.
    if (peer.arena->identity != identity_of(rank)) {
      fail("finding a local rank's", ESRCH);
    }
    std::uint64_t seen = 0;
    attachment.can_read_peers =
        attachment.can_read_peers &&
        read_from_process(theirs.process, theirs.identity, &seen, sizeof seen) &&
        seen == identity_of(rank);
  };
  for (std::size_t index = 0; index < peers.size() && own_failure.empty(); ++index) {
    own_failure = failure_of([&] { attach(peers[index], on_host[index]); });
  }
  attachment.has_failed = !own_failure.empty();

  const std::vector<Attachment> all = all_gather(job, attachment);
  if (const auto failed = std::ranges::find_if(all, &Attachment::has_failed); failed != all.end()) {
    std::array<char, 128> text{};
    own_failure.copy(text.data(), text.size() - 1);
    const auto rank = static_cast<std::size_t>(failed - all.begin());
    failure = fmt::format("rank {} failed in {}", rank, all_gather(job, text)[rank].data());
    return nullptr;
  }
  return std::make_unique<SharedMemory>(std::move(peers), static_cast<int>(own),
                                        std::ranges::all_of(all, &Attachment::can_read_peers));
}

bool SharedMemory::read_loan(const Message& message, std::size_t offset, std::size_t bytes,
                             std::byte* into) {
  const std::byte* lent = reinterpret_cast<const Loan*>(message.data)->data;
  if (read_from_process(local_rank(message.sender).peer.process, lent + offset, into, bytes)) {
    return true;
  }
  if (errno == ESRCH) {
    fail("reading the memory of a rank that has ended");
  }
  refuse_loan(message);
  return false;
}

}  // namespace tutti
