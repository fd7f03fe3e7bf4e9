#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace tutti {

/// Travels with every message.
struct Header {
  std::uint64_t call = 0;  ///< Names the communicator and the call on it; opaque to the transport.
  std::uint64_t tag = 0;   ///< A receive matches the oldest message of its peer with an equal tag.
  std::uint64_t length = 0;  ///< Opaque: the sender's size of the whole call or block.
};

/// One message. Its owner leaves it and its bytes alone until `Transport::test` says it is done.
struct Transfer {
  int peer = 0;   ///< A rank of the job.
  Header header;  ///< A receive gives only `tag`, and gets the sender's header when it is matched.
  std::byte* data = nullptr;
  /// Of a send. Of a receive its room, and once it is done the bytes that were written.
  std::size_t bytes = 0;
  bool is_matched = false;  ///< Of a receive: its message's header has come.
  std::atomic<bool> done{false};
  std::uintptr_t handle = 0;  ///< The transport's own.
};

/// Tagged messages between the ranks of a job. A peer's headers arrive in the order in which they
/// were sent. A message that is shorter than its receive leaves the rest of the room alone, and a
/// longer one is cut to the room. A send may wait for its receive, but no message ever waits for
/// another one's. A finished send arrives even if its sender makes no further call.
/// Calls come from one thread at a time, and none blocks. A failure throws.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Both reset `is_matched` and `done`.
  virtual void send(Transfer& transfer) = 0;
  virtual void receive(Transfer& transfer) = 0;
  /// Withdraws a receive that is not matched, which then never gets done. Leaves any other alone.
  virtual void cancel(Transfer& receive) = 0;
  /// Moves messages along, and says whether it found any. A waiter calls it once, then tests each
  /// of its transfers.
  virtual bool progress() = 0;
  /// From now on it may leave runs of zeros out of its messages, and adds up what that spares.
  virtual void leave_out_zeros(std::atomic<std::uint64_t>& /*spared_bytes*/) {}
  /// If not, no waiter has anything to gain from `progress`.
  [[nodiscard]] virtual bool has_open_transfers() const { return true; }
  /// Messages that have arrived (or asked to) and match no receive yet, each peer's oldest first.
  /// `visit` must not call the transport.
  virtual void visit_unexpected(const std::function<void(int peer, const Header&)>& visit) = 0;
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
  /// Lets the native MPI move the program's own messages.
  virtual void drive() = 0;
};

template <typename Record>
std::vector<Record> all_gather(Bootstrap& group, const Record& own,
                               const std::function<void()>& while_waiting = {}) {
  std::vector<Record> all(group.members().size());
  group.all_gather(&own, all.data(), sizeof own, while_waiting);
  return all;
}

}  // namespace tutti
