#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "transport/joint_step.hpp"
#include "transport/shm/file_ring.hpp"
#include "transport/shm/shared_memory.hpp"

namespace tutti {
namespace {

/// Reserves every page now: running out later would be a SIGBUS.
void reserve(int descriptor) {
  rlimit file_size{};
  // Going past this limit would raise a signal, not return an error.
  if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < sizeof(Arena)) {
    fail_in("reserving it", EFBIG);
  }
  if (fchmod(descriptor, S_IRUSR | S_IWUSR) != 0) {
    fail_in("making it private");
  }
  int error = EINTR;
  while (error == EINTR) {
    error = posix_fallocate(descriptor, 0, sizeof(Arena));
  }
  if (error != 0) {
    fail_in("reserving it", error);
  }
}

struct Offer {
  pid_t process = 0;
  ino_t process_namespace = 0;  ///< 0 if it is not known.
  const std::uint64_t* identity = nullptr;
  FileRing::Invitation invitation;
};

ino_t own_process_namespace() {
  struct stat status {};
  return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

/// Each rank's result; or none, and `failure` says why.
template <typename Step>
auto on_all_ranks(Bootstrap& job, std::string& failure, Step step) {
  auto outcome = take_joint_step(job, step);
  if (outcome.results.empty()) {
    failure = fmt::format("rank {} failed in {}", outcome.failed_rank, outcome.failure);
  }
  return std::move(outcome.results);
}

std::shared_ptr<Arena> map_arena(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0 || status.st_size != sizeof(Arena)) {
    fail_in("finding a local rank's", ESRCH);
  }
  void* address = mmap(nullptr, sizeof(Arena), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (address == MAP_FAILED) {
    fail_in("mapping it");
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
  const std::size_t count = on_host.size();
  std::vector<Peer> peers(count);
  const auto own =
      static_cast<std::size_t>(std::ranges::find(on_host, job.own_index()) - on_host.begin());
  const auto behind = [&](std::size_t distance) { return (own + count - distance) % count; };
  const auto identity_of = [&](int rank) { return job_key + static_cast<std::uint64_t>(rank); };
  const ino_t own_namespace = own_process_namespace();

  File file;
  std::optional<FileRing> ring;
  const std::vector<Offer> offers = on_all_ranks(job, failure, [&] {
    if (count > Arena::most_local_ranks) {
      fail_in("finding room for so many local ranks", E2BIG);
    }
    file = {memfd_create("tutti", MFD_CLOEXEC), "creating it"};
    reserve(file.number());
    peers[own] = {map_arena(file.number()), getpid(), job.own_index()};
    peers[own].arena->identity = identity_of(job.own_index());
    return Offer{getpid(), own_namespace, &peers[own].arena->identity, ring.emplace().invitation()};
  });
  const auto offer_at = [&](std::size_t index) -> const Offer& {
    return offers[static_cast<std::size_t>(on_host[index])];
  };
  const auto follow = [&] {
    ring.value().follow(offer_at(behind(1)).invitation);
    return char{};
  };
  if (offers.empty() || on_all_ranks(job, failure, follow).empty()) {
    return nullptr;
  }

  // Each arena goes once round the ring.
  const std::vector<char> can_read_peers = on_all_ranks(job, failure, [&] {
    // A failure closes its links, which lets the other ranks go.
    FileRing own_part = std::move(ring.value());
    own_part.admit_follower();
    bool can_read = own_namespace != 0;
    for (std::size_t distance = 1; distance < count; ++distance) {
      const int rank = on_host[behind(distance)];
      const Offer& theirs = offer_at(behind(distance));
      file = own_part.pass(std::move(file), [&] { job.drive(); });
      peers[behind(distance)] = {map_arena(file.number()), theirs.process, rank};
      // In another namespace, the process's number names something else.
      std::uint64_t seen = 0;
      can_read = can_read && theirs.process_namespace == own_namespace &&
                 read_from_process(theirs.process, theirs.identity, &seen, sizeof seen) &&
                 seen == identity_of(rank);
    }
    // Linux may tell a reader of a closed link before it hands over the last message.
    ring = std::move(own_part);
    return static_cast<char>(can_read);
  });
  if (can_read_peers.empty()) {
    return nullptr;
  }
  return std::make_unique<SharedMemory>(std::move(peers), static_cast<int>(own),
                                        std::ranges::count(can_read_peers, 0) == 0);
}

bool SharedMemory::read_loan(const Message& message, std::size_t offset, std::size_t bytes,
                             std::byte* into) {
  const std::byte* lent = reinterpret_cast<const Loan*>(message.data)->data;
  if (read_from_process(local_rank(message.sender).peer.process, lent + offset, into, bytes)) {
    return true;
  }
  if (errno == ESRCH) {
    fail_in("reading the memory of a rank that has ended");
  }
  refuse_loan(message);
  return false;
}

}  // namespace tutti
