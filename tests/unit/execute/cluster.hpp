// A job whose ranks are threads of this process. All see an arena at one address, so that
// ThreadSanitizer follows what passes through it.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "execute/channel.hpp"
#include "topology/layout.hpp"

namespace tutti::test {

/// Buffers nothing: a send ends only when its receive has started.
class Switchboard {
 public:
  void offer(int from, int to, bool is_send, Transfer& transfer);
  [[nodiscard]] std::size_t delivered() const { return delivered_; }

 private:
  std::mutex mutex_;
  std::map<std::tuple<int, int, std::uint32_t, bool>, std::deque<Transfer*>> waiting_;
  std::atomic<std::size_t> delivered_{0};
};

class Cluster {
 public:
  using Program = std::function<void(const Channel& channel, int communicator)>;

  explicit Cluster(const std::vector<Place>& places);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] SharedMemory& memory_of(int rank) const {
    return *memories_[static_cast<std::size_t>(rank)];
  }
  /// How many messages between neighbours found no room in shared memory.
  [[nodiscard]] std::size_t detours() const { return host_.delivered(); }

  /// Runs the program on every rank, at once on each of that many new communicators.
  void run(int communicator_count, const Program& program);

 private:
  void run_rank(int rank, int communicator, const std::vector<SharedMemory::Claim>& claims,
                const Program& program);

  Layout layout_;
  std::vector<std::unique_ptr<SharedMemory>> memories_;
  Switchboard wire_;
  Switchboard host_;
};

}  // namespace tutti::test
