#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <set>
#include <stdexcept>

#include "common/text.hpp"
#include "mpi/host.hpp"

namespace tutti::mpi {
namespace {

// No communicator has context 0, so these tags are free.
constexpr int question_tag = 1;
constexpr int answer_tag = 2;

constexpr double answer_seconds = 1;

void signal(int rank, int tag, MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Isend(nullptr, 0, MPI_BYTE, rank, tag, comm, &request);
  PMPI_Request_free(&request);
}

/// The sender of a waiting signal, or MPI_PROC_NULL. Looking drives the host MPI.
int take_signal(int tag, MPI_Comm comm) {
  int is_there = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  PMPI_Improbe(MPI_ANY_SOURCE, tag, comm, &is_there, &message, &status);
  if (is_there == 0) {
    return MPI_PROC_NULL;
  }
  PMPI_Mrecv(nullptr, 0, MPI_BYTE, &message, &status);
  return status.MPI_SOURCE;
}

template <typename Poll>
void poll_for(double seconds, Poll poll) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>{seconds};
  while (std::chrono::steady_clock::now() < end) {
    poll();
    sched_yield();
  }
}

}  // namespace

void require_success(int code, const char* function) {
  if (code != MPI_SUCCESS) {
    throw std::runtime_error{fmt::format("the host's {} failed with code {}", function, code)};
  }
}

void abort_job(std::string_view message) noexcept {
  warn(message);
  PMPI_Abort(MPI_COMM_WORLD, 1);
  std::abort();
}

std::string function_name(Collective collective) {
  const std::string_view name = name_of(collective);
  return fmt::format("MPI_{:c}{}", name.front() - 'a' + 'A', name.substr(1));
}

std::string list_ranks(std::vector<int> ranks) {
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) {
      ++last;
    }
    if (last < first + 2) {
      last = first;
    }
    runs.push_back(first == last ? std::to_string(ranks[first])
                                 : fmt::format("{}-{}", ranks[first], ranks[last]));
  }
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", fmt::join(runs, ", "));
}

void Company::all_gather(const void* own, void* all, std::size_t bytes,
                         const std::function<void()>& while_waiting) {
  const auto count = static_cast<int>(bytes);
  if (!while_waiting && timeout_seconds == 0) {
    return require_success(PMPI_Allgather(own, count, MPI_BYTE, all, count, MPI_BYTE, comm_),
                           "MPI_Allgather");
  }
  MPI_Request request = MPI_REQUEST_NULL;
  require_success(PMPI_Iallgather(own, count, MPI_BYTE, all, count, MPI_BYTE, comm_, &request),
                  "MPI_Iallgather");
  await(request, while_waiting);
}

void Company::await(MPI_Request& request, const std::function<void()>& while_waiting) {
  Waiter waiter{*this, true};
  for (int is_done = 0;; waiter.pause([] { return std::vector<int>{}; })) {
    require_success(PMPI_Test(&request, &is_done, MPI_STATUS_IGNORE), "MPI_Test");
    if (is_done != 0) {
      return;
    }
    if (while_waiting) {
      while_waiting();
    }
  }
}

void Company::drive_host() {
  if (const int asker = take_signal(question_tag, private_comm_); asker != MPI_PROC_NULL) {
    was_asked_ = true;
    signal(asker, answer_tag, private_comm_);
  }
}

/// The peers that a rank waits for may be waiting themselves, so it asks all members who is.
std::vector<int> Company::find_absent() {
  if (was_asked_) {
    // The rank that asked is about to end the job, with the same news.
    poll_for(3 * answer_seconds, [&] { drive_host(); });
  }
  std::set<int> absent(members_.begin(), members_.end());
  absent.erase(members_[static_cast<std::size_t>(own_index_)]);
  for (const int rank : absent) {
    signal(rank, question_tag, private_comm_);
  }
  poll_for(answer_seconds, [&] {
    drive_host();
    absent.erase(take_signal(answer_tag, private_comm_));
  });
  return {absent.begin(), absent.end()};
}

void Company::time_out(const std::vector<int>& awaited) {
  const std::vector<int> absent = find_absent();
  std::string message =
      fmt::format("TUTTI_TIMEOUT: {} has stood still for {} s on rank {}", function_name(current),
                  timeout_seconds, members_[static_cast<std::size_t>(own_index_)]);
  if (!awaited.empty()) {
    message += fmt::format(", which waits for {}", list_ranks(awaited));
  }
  message += absent.empty()
                 ? ". All ranks are in a collective: TUTTI_VERIFY=1 shows if their calls differ"
                 : fmt::format(". Not arrived, or out of reach: {}", list_ranks(absent));
  abort_job(message);
}

}  // namespace tutti::mpi
