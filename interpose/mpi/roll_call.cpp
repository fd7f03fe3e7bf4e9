// A rank without Tutti goes on with the user's program, so nothing that we send may match a call of
// theirs. That rules out point-to-point (wildcard receives), non-blocking collectives and Comm_dup
// (they match in order of issue, whatever their kind), and Open MPI's Comm_create_group (it sends
// with a user tag). A blocking collective matches only its own kind, in every MPI. We take the
// rarest, Alltoallw, and check what arrives.
#include "mpi/roll_call.hpp"

#include <fmt/format.h>
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <optional>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "abi/abi.hpp"
#include "common/text.hpp"
#include "mpi/native.hpp"
#include "runtime/floating_point.hpp"
#include "select/settings.hpp"

namespace tutti::mpi {
namespace {

using namespace std::chrono_literals;
using Password = std::array<char, 28>;

constexpr Password our_password{"tutti " TUTTI_VERSION_TEXT};

struct Greeting {
  Password password;
  int first_rank_with_rival;
};

[[noreturn]] void end_job(const std::string& cause) {
  // The native MPI need not expect this thread, and may block on a lock that the main one holds.
  std::signal(SIGALRM, SIG_DFL);
  sigset_t alarm_signal;
  sigemptyset(&alarm_signal);
  sigaddset(&alarm_signal, SIGALRM);
  pthread_sigmask(SIG_UNBLOCK, &alarm_signal, nullptr);
  alarm(3);
  abort_job(
      cause +
      ". Every rank must preload the same libtutti.so, or collectives would hang or give wrong "
      "results. Put `tutti run` before the program, or give LD_PRELOAD to all ranks (mpirun -x "
      "LD_PRELOAD, mpiexec -genv, srun --export), in every part of an MPMD command line, and see "
      "that the file exists on every host.");
}

/// Ends the job unless it is destroyed in time.
class Deadline {
 public:
  Deadline(int rank, int rank_count)
      : rank_(rank), rank_count_(rank_count), watcher_([this] { watch(); }) {}

  ~Deadline() {
    {
      const std::lock_guard lock(mutex_);
      is_met_ = true;
    }
    met_.notify_one();
    watcher_.join();
  }

 private:
  /// Counted in ticks, so that the time for which a job was suspended does not count.
  bool is_met_within(double seconds) {
    std::unique_lock lock(mutex_);
    for (; waited_seconds_ < seconds; ++waited_seconds_) {
      if (met_.wait_for(lock, 1s, [this] { return is_met_; })) {
        return true;
      }
    }
    return false;
  }

  void watch() {
    // Ranks leave Init further apart in a larger job, above all when they share cores.
    if (is_met_within(std::min(10 + rank_count_ / 32, 300))) {
      return;
    }
    std::vector<std::string> reported_later;
    if (is_met_within(parse_settings(tutti_variables(environ), reported_later).timeout_seconds)) {
      return;
    }
    const int behind = (rank_ + rank_count_ - 1) % rank_count_;
    const int ahead = (rank_ + 1) % rank_count_;
    end_job(fmt::format(
        "not all ranks were preloaded: rank {} had no answer from rank {} within {} s of MPI_Init "
        "(TUTTI_TIMEOUT allows longer)",
        rank_, behind == ahead ? fmt::to_string(behind) : fmt::format("{} or {}", behind, ahead),
        waited_seconds_));
  }

  int rank_;
  int rank_count_;
  int waited_seconds_ = 0;
  bool is_met_ = false;
  std::mutex mutex_;
  std::condition_variable met_;
  std::thread watcher_;
};

/// Greets the rank `distance` ahead, and hears from the one as far behind.
void greet(int rank, int rank_count, int distance, Greeting& own) {
  const auto size = static_cast<std::size_t>(rank_count);
  const auto ahead = static_cast<std::size_t>((rank + distance) % rank_count);
  const auto behind = static_cast<std::size_t>((rank + rank_count - distance) % rank_count);
  std::vector<int> send_counts(size);
  std::vector<int> receive_counts(size);
  const std::vector<int> offsets(size);
  const std::vector<MPI_Datatype> types(size, MPI_CHAR);
  send_counts[ahead] = receive_counts[behind] = sizeof(Greeting);

  Greeting heard{};
  PMPI_Alltoallw(&own, send_counts.data(), offsets.data(), types.data(), &heard,
                 receive_counts.data(), offsets.data(), types.data(), MPI_COMM_WORLD);
  if (heard.password != our_password) {
    end_job(fmt::format("rank {} was not preloaded with Tutti {} as rank {} was", behind,
                        TUTTI_VERSION_TEXT, rank));
  }
  own.first_rank_with_rival = std::min(own.first_rank_with_rival, heard.first_rank_with_rival);
}

void greet_all(int rank, int rank_count, Greeting& own) {
  // If any rank is absent then one that is present follows an absent one. So only the first round
  // needs a deadline, which covers a single hop however large the job is.
  std::optional<Deadline> deadline;
  try {
    deadline.emplace(rank, rank_count);
  } catch (const std::system_error&) {
    warn("cannot start a thread, so this job will hang if some of its ranks were not preloaded");
  }
  greet(rank, rank_count, 1, own);
  deadline.reset();
  // The further rounds hold every rank back until all have been heard, directly or through others.
  for (int distance = 2; distance < rank_count; distance *= 2) {
    greet(rank, rank_count, distance, own);
  }
}

}  // namespace

bool call_the_roll(tutti_rival rival) noexcept try {
  const DefaultFloatingPoint environment;
  int rank = 0;
  int rank_count = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &rank_count);
  // Even the roll call could meet a dead rank, before the program has set its error handler.
  if (abi::tolerates_faults()) {
    if (rank == 0) {
      warn(
          "this job has fault tolerance (ULFM) switched on, and Tutti's collectives cannot outlive "
          "a rank or be revoked; so all calls go to the host MPI, and there is no report");
    }
    return false;
  }
  Greeting own{our_password, rival.file != nullptr ? rank : rank_count};
  if (rank_count > 1) {
    greet_all(rank, rank_count, own);
  }
  if (own.first_rank_with_rival == rank) {
    warn(fmt::format("on rank {}, {} takes {} before Tutti can, so all calls go to the host MPI{}",
                     rank, *rival.file != '\0' ? rival.file : "the program itself", rival.symbol,
                     *rival.file != '\0' ? "; list libtutti.so before it" : ""));
  }
  return own.first_rank_with_rival == rank_count;
} catch (const std::exception& error) {
  abort_after("MPI_Init", error);
}

}  // namespace tutti::mpi
