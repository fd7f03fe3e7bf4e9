// What the scenarios need to drive a transport from an MPI job.
#pragma once

#include <fmt/format.h>
#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <deque>
#include <stdexcept>
#include <string>
#include <vector>

#include "transport/fabric/fabric.hpp"
#include "unit/fabric/message.hpp"

inline void require(bool holds, const std::string& claim) {
  if (!holds) {
    throw std::runtime_error("it is not true that " + claim);
  }
}

/// All ranks of a communicator.
class MpiGroup final : public tutti::Bootstrap {
 public:
  explicit MpiGroup(MPI_Comm comm) : comm_(comm) {
    int size = 0;
    int job_rank = 0;
    MPI_Comm_size(comm, &size);
    MPI_Comm_rank(comm, &own_index_);
    MPI_Comm_rank(MPI_COMM_WORLD, &job_rank);
    members_.resize(static_cast<std::size_t>(size));
    MPI_Allgather(&job_rank, 1, MPI_INT, members_.data(), 1, MPI_INT, comm);
  }

  [[nodiscard]] std::span<const int> members() const override { return members_; }
  [[nodiscard]] int own_index() const override { return own_index_; }

  void all_gather(const void* own, void* all, std::size_t bytes,
                  const std::function<void()>& while_waiting) override {
    const int count = static_cast<int>(bytes);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallgather(own, count, MPI_BYTE, all, count, MPI_BYTE, comm_, &request);
    for (int is_over = 0; while_waiting && is_over == 0;) {
      while_waiting();
      MPI_Test(&request, &is_over, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }

  void drive() override {
    int is_found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm_, &is_found, MPI_STATUS_IGNORE);
  }

 private:
  MPI_Comm comm_;
  std::vector<int> members_;
  int own_index_ = 0;
};

/// The messages that one thread has started, with their bytes checked as they arrive.
class Traffic {
 public:
  explicit Traffic(tutti::Transport& transport) : transport_(transport) {}

  void send(int peer, std::uint32_t tag, std::size_t bytes, std::size_t stamp) {
    messages_.emplace_back(peer, tag, bytes, bytes, stamp).send_over(transport_);
  }

  void receive(int peer, std::uint32_t tag, std::size_t bytes, std::size_t stamp) {
    receive_into(bytes, peer, tag, bytes, stamp);
  }

  void receive_into(std::size_t room, int peer, std::uint32_t tag, std::size_t bytes,
                    std::size_t stamp) {
    messages_.emplace_back(peer, tag, bytes, room, stamp).receive_over(transport_);
  }

  /// False if some are still open after that long.
  bool finish_within(double seconds) {
    const double deadline = MPI_Wtime() + seconds;
    do {
      transport_.progress();
      for (; !messages_.empty() && messages_.front().is_done(); messages_.pop_front()) {
        require(messages_.front().is_intact(), "every byte arrives");
      }
      sched_yield();
    } while (!messages_.empty() && MPI_Wtime() < deadline);
    return messages_.empty();
  }

  void finish() { require(finish_within(20), "all messages finish"); }

 private:
  tutti::Transport& transport_;
  std::deque<Message> messages_;
};
