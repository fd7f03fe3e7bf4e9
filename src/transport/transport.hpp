#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace tutti {

/// One message. Its owner leaves it and its bytes alone until `Transport::test` says it is done.
struct Transfer {
  int peer = 0;           ///< A rank of the job.
  std::uint32_t tag = 0;  ///< Below 2**24.
  std::byte* data = nullptr;
  std::size_t bytes = 0;     ///< Of a send; at most `capacity`.
  std::size_t capacity = 0;  ///< The most that the message can hold: the same at both ends.

  /// The transport's own.
  std::atomic<bool> done{false};
  std::uintptr_t handle = 0;
};

/// Tagged messages between the ranks of a job. Messages with the same two ranks and tag match in
/// the order in which they were started. A send may wait for its receive, but no message ever waits
/// for another one's. A finished send arrives even if its sender makes no further call.
/// Any thread may call; no call blocks. A failure throws.
class Transport {
 public:
  virtual ~Transport() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  virtual void send(Transfer& transfer) = 0;
  virtual void receive(Transfer& transfer) = 0;
  /// Moves messages along. A waiter calls it once, then tests each of its transfers.
  virtual void progress() = 0;
  [[nodiscard]] static bool test(const Transfer& transfer) {
    return transfer.done.load(std::memory_order_acquire);
  }
};

/// Some ranks of the job, and the host MPI's help in setting up among them.
class Bootstrap {
 public:
  virtual ~Bootstrap() = default;

  /// The members' ranks in the job.
  [[nodiscard]] virtual std::span<const int> members() const = 0;
  [[nodiscard]] virtual int own_index() const = 0;
  /// Collective: `all` gets every member's `bytes` bytes. If `while_waiting` is set, on all members
  /// alike, it is called until the exchange is over.
  virtual void all_gather(const void* own, void* all, std::size_t bytes,
                          const std::function<void()>& while_waiting) = 0;
  /// Lets the host MPI move the program's own messages.
  virtual void drive_host() = 0;
};

template <typename Record>
std::vector<Record> all_gather(Bootstrap& group, const Record& own,
                               const std::function<void()>& while_waiting = {}) {
  std::vector<Record> all(group.members().size());
  group.all_gather(&own, all.data(), sizeof own, while_waiting);
  return all;
}

}  // namespace tutti
