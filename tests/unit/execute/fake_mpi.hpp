// A native MPI whose ranks are threads or fibers of this process.
#pragma once

#include <deque>
#include <list>
#include <mutex>
#include <numeric>

#include "fake_handles.hpp"
#include "runtime/system.hpp"

namespace tutti::test {

struct FakeJob;

/// Only short sends end before their receives have started.
class Line final : public Transport {
 public:
  static constexpr std::size_t eager_bytes = 256;

  Line(FakeJob& job, NativeMpi& native) : job_(job), native_(native), rank_(native.own_index()) {}

  void send(Transfer& transfer) override;
  void receive(Transfer& transfer) override;
  void cancel(Transfer& receive) override { receives_.remove(&receive); }
  bool progress() override;
  [[nodiscard]] bool has_open_transfers() const override {
    return !receives_.empty() || !sends_.empty();
  }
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

  FakeJob& job_;
  NativeMpi& native_;
  int rank_;
  std::list<std::shared_ptr<Letter>> unexpected_;
  std::list<Transfer*> receives_;
  std::list<std::pair<Transfer*, std::shared_ptr<Letter>>> sends_;
};

/// What its ranks share.
struct FakeJob {
  struct Exchange {
    std::vector<std::string> texts;
    std::size_t arrivals = 0;
  };

  explicit FakeJob(std::size_t count) : ranks(count), inboxes(count) {
    std::iota(ranks.begin(), ranks.end(), 0);
  }

  void end(std::string_view message) {
    const std::lock_guard lock{mutex};
    // Ranks that are still running after another has stopped may fail in any way.
    if (!has_ended.exchange(true)) {
      last_words = message;
    }
  }

  struct Inbox {
    std::mutex mutex;
    std::vector<std::shared_ptr<Line::Letter>> letters;
  };

  std::vector<int> ranks;
  std::vector<Inbox> inboxes;
  std::mutex mutex;
  std::deque<Exchange> exchanges;
  std::atomic<bool> has_ended = false;
  std::string last_words;
};

class FakeMpi final : public NativeMpi {
 public:
  FakeMpi(FakeJob& job, int rank, System& system) : job_(job), rank_(rank), system_(system) {}

  [[nodiscard]] std::span<const int> members() const override { return job_.ranks; }
  [[nodiscard]] int own_index() const override { return rank_; }
  void all_gather(const void* own, void* all, std::size_t bytes,
                  const std::function<void()>& while_waiting) override;
  /// Throws once the job has ended, which is how its ranks stop.
  void drive() override;
  FakeHandles& handles() override { return handles_; }
  std::string broadcast(std::string text) override { return exchange(text, {}).front(); }
  std::vector<std::string> gather(const std::string& text) override { return exchange(text, {}); }
  void barrier(const std::function<void()>& while_waiting) override { exchange({}, while_waiting); }
  std::unique_ptr<Transport> open_transport(std::uint64_t job_key) override;
  [[noreturn]] void abort(std::string_view message) override;

  Line* line = nullptr;
  /// Each `drive` runs it, as Open MPI runs a hook for progress.
  std::function<void()> hook;

 private:
  std::vector<std::string> exchange(const std::string& text,
                                    const std::function<void()>& while_waiting);

  FakeJob& job_;
  int rank_;
  System& system_;
  FakeHandles handles_;
  std::size_t exchanges_ = 0;
};

}  // namespace tutti::test
