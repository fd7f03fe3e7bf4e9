// A job whose ranks are threads of this process. All see an arena at one address, so that
// ThreadSanitizer follows what passes through it.
#pragma once

#include <deque>
#include <list>
#include <mutex>

#include "runtime/team.hpp"

namespace tutti::test {

/// Zeroed, and costing only the pages that are touched.
std::shared_ptr<Arena> make_arena();

/// False where the system lacks `process_vm_readv`, as under emulation.
bool can_read_processes();

/// In blocks.
std::vector<Place> hosts_of(int hosts, int ranks_per_host);

class ThreadJob;

/// Only short sends end before their receives have started.
class Line final : public Transport {
 public:
  static constexpr std::size_t eager_bytes = 256;

  Line(ThreadJob& job, int rank) : job_(job), rank_(rank) {}

  void send(Transfer& transfer) override;
  void receive(Transfer& transfer) override;
  void cancel(Transfer& receive) override { receives_.remove(&receive); }
  bool progress() override;
  void visit_unexpected(const std::function<void(int, const Header&)>& visit) override;

  /// The peer and size of each send of a collective call.
  std::vector<std::pair<int, std::size_t>> sent;

  struct Letter {
    int sender;
    Header header;
    std::vector<std::byte> bytes;
    std::atomic<bool> is_taken = false;
  };

 private:
  static void deliver(Letter& letter, Transfer& receive);

  ThreadJob& job_;
  int rank_;
  std::list<std::shared_ptr<Letter>> unexpected_;
  std::list<Transfer*> receives_;
  std::list<std::pair<Transfer*, std::shared_ptr<Letter>>> sends_;
};

class ThreadMpi final : public NativeMpi {
 public:
  ThreadMpi(ThreadJob& job, int rank) : job_(job), rank_(rank) {}

  [[nodiscard]] std::span<const int> members() const override;
  [[nodiscard]] int own_index() const override { return rank_; }
  void all_gather(const void* own, void* all, std::size_t bytes,
                  const std::function<void()>& while_waiting) override;
  /// Throws once the job has ended, which is how its ranks stop.
  void drive_host() override;
  std::string broadcast(std::string text) override { return exchange(text, {}).front(); }
  std::vector<std::string> gather(const std::string& text) override { return exchange(text, {}); }
  void barrier(const std::function<void()>& while_waiting) override { exchange({}, while_waiting); }
  std::unique_ptr<Transport> open_transport(std::uint64_t job_key) override;
  [[noreturn]] void abort(std::string_view message) override;

  Line* line = nullptr;

 private:
  std::vector<std::string> exchange(const std::string& text,
                                    const std::function<void()>& while_waiting);

  ThreadJob& job_;
  int rank_;
  std::size_t exchanges_ = 0;
};

/// Runs the program on that many threads. Returns the message that ended the job, if any did.
/// CMocka's assertions jump, so the ranks use `expect` instead.
std::string run_ranks(int count, const std::function<void(ThreadMpi&)>& program);

/// Unless it holds, ends the job with a message that begins with "FAILED".
void expect(bool holds, std::string_view otherwise);

struct Rank {
  ThreadMpi& native;
  Context& context;
  int number;
  int count;

  /// Of all ranks. They name the same team by the same `id`.
  [[nodiscard]] std::unique_ptr<Team> team(std::uint64_t id = 1) const;
  /// A barrier outside Tutti.
  void meet() const { native.barrier({}); }
};

struct Cluster {
  std::vector<Place> places;
  bool is_threaded = false;
  bool has_shared_memory = true;
  int ranks_per_processor = 2;
  std::size_t cache_bytes = SIZE_MAX;
  std::string table;  ///< Empty for the built-in one.

  /// From Init to Finalize; as `run_ranks`.
  std::string run(const std::function<void(const Rank&)>& program) const;
};

}  // namespace tutti::test
