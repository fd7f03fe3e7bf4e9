#include "cluster.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

namespace tutti::test {
namespace {

class Line final : public Transport {
 public:
  Line(Switchboard& board, int rank) : board_(board), rank_(rank) {}

  [[nodiscard]] std::string_view name() const override { return "line"; }
  void send(Transfer& transfer) override { board_.offer(rank_, transfer.peer, true, transfer); }
  void receive(Transfer& transfer) override { board_.offer(transfer.peer, rank_, false, transfer); }
  void progress() override {}

 private:
  Switchboard& board_;
  int rank_;
};

class Deadline final : public Watch {
 public:
  Deadline() {
    is_oversubscribed = true;
    timeout_seconds = 60;
  }

  void drive_host() override {}
  void time_out(const std::vector<int>& awaited) override {
    fmt::print(stderr, "a rank hangs, waiting for ranks {}\n", fmt::join(awaited, ", "));
    std::abort();
  }
};

}  // namespace

void Switchboard::offer(int from, int to, bool is_send, Transfer& transfer) {
  const std::lock_guard lock{mutex_};
  std::deque<Transfer*>& matches = waiting_[{from, to, transfer.tag, !is_send}];
  if (matches.empty()) {
    return waiting_[{from, to, transfer.tag, is_send}].push_back(&transfer);
  }
  Transfer& send = is_send ? transfer : *matches.front();
  Transfer& receive = is_send ? *matches.front() : transfer;
  matches.pop_front();
  if (send.capacity != receive.capacity) {
    fmt::print(stderr, "{} bytes met room for {}\n", send.capacity, receive.capacity);
    std::abort();
  }
  std::copy_n(send.data, send.bytes, receive.data);
  ++delivered_;
  send.done = receive.done = true;
}

Cluster::Cluster(const std::vector<Place>& places) : layout_(places) {
  std::vector<SharedMemory::Peer> peers(places.size());
  std::ranges::generate(peers, [] {
    return SharedMemory::Peer{std::make_shared<Arena>(), getpid()};
  });
  for (int rank = 0; rank < layout_.rank_count(); ++rank) {
    memories_.push_back(std::make_unique<SharedMemory>(peers, rank, true, true));
  }
}

void Cluster::run(int communicator_count, const Program& program) {
  std::vector<std::jthread> threads;
  for (int communicator = 0; communicator < communicator_count; ++communicator) {
    std::vector<SharedMemory::Claim> claims(memories_.size());
    std::ranges::transform(memories_, claims.begin(), &SharedMemory::claim_slot);
    for (int rank = 0; rank < layout_.rank_count(); ++rank) {
      threads.emplace_back([=, this] { run_rank(rank, communicator, claims, program); });
    }
  }
}

void Cluster::run_rank(int rank, int communicator, const std::vector<SharedMemory::Claim>& claims,
                       const Program& program) {
  Reach reach{.own_rank = rank};
  std::vector<Neighbourhood::Member> members;
  std::uint64_t last_call = 0;
  for (const SharedMemory::Claim& claim : claims) {
    const auto other = static_cast<int>(reach.job_rank.size());
    const bool is_near = layout_.host_of(other) == layout_.host_of(rank);
    reach.job_rank.push_back(other);
    reach.neighbour_index.push_back(is_near ? reach.neighbour_count++ : Reach::remote);
    if (is_near) {
      members.push_back({other, claim.slot});
      last_call = std::max(last_call, claim.last_call);
    }
  }
  Neighbourhood neighbours{memory_of(rank), members,
                           reach.neighbour_index[static_cast<std::size_t>(rank)], last_call};
  Line wire{wire_, rank};
  Line host{host_, rank};
  Deadline deadline;
  program({.reach = &reach,
           .neighbours = &neighbours,
           .wire = &wire,
           .host = &host,
           .contexts = std::vector(claims.size(), static_cast<std::uint32_t>(communicator + 1)),
           .watch = &deadline},
          communicator);
}

}  // namespace tutti::test
