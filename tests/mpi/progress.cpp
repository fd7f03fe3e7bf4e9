// Collectives among the program's other traffic and threads.
#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "call.hpp"

namespace suite {
namespace {

constexpr int tag = 7;

int last_rank() { return size_of() - 1; }

/// With a root that makes rank 0 wait for the last rank.
void perform_waiting_for_last(Collective collective, int count) {
  using enum Collective;
  const bool flows_from_root =
      collective == bcast || collective == scatter || collective == scatterv;
  perform({collective, count, static_cast<std::uint64_t>(flows_from_root ? last_rank() : 0)});
}

/// The last rank cannot join until rank 0's host MPI has answered a synchronous send, or pushed
/// out a long strided message.
void perform_with_message_pending(Collective collective, int count, bool rank_0_sends) {
  const int length = rank_0_sends ? 50000 : 1;
  const int sender = rank_0_sends ? 0 : last_rank();
  std::vector<int> message(2 * static_cast<std::size_t>(length), rank_in() == sender ? count : -1);
  MPI_Datatype strided{};
  MPI_Type_vector(length, 1, 2, MPI_INT, &strided);
  MPI_Type_commit(&strided);
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Barrier(MPI_COMM_WORLD);
  if (rank_in() == 0) {
    rank_0_sends
        ? MPI_Isend(message.data(), 1, strided, last_rank(), tag, MPI_COMM_WORLD, &request)
        : MPI_Irecv(message.data(), 1, strided, last_rank(), tag, MPI_COMM_WORLD, &request);
  } else if (rank_in() == last_rank()) {
    nap(2000);
    rank_0_sends ? MPI_Recv(message.data(), 1, strided, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
                 : MPI_Ssend(message.data(), 1, strided, 0, tag, MPI_COMM_WORLD);
  }
  perform_waiting_for_last(collective, count);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Type_free(&strided);
  require(rank_in() != last_rank() - sender || message[message.size() - 2] == count,
          "a message is wrong");
}

TEST_CASE(pending_messages, always) {
  for (const int count : {4, 10000}) {
    perform_each(count, 0);  // Any lazy set-up would drive the host by accident.
    for (const Collective collective : all_collectives) {
      if (size_of() > 1) {
        perform_with_message_pending(collective, count, false);
        perform_with_message_pending(collective, count, true);
      }
    }
  }
}

/// Termination detection: only the receiver tests its message, and the sender, which comes last to
/// each call, never has to wait in one.
TEST_CASE(polling_for_a_message, always) {
  perform_each(1, 0);
  if (size_of() == 1) {
    return;
  }
  constexpr int length = 5000;
  std::vector<int> message(2 * length, rank_in());
  MPI_Datatype strided{};
  MPI_Type_vector(length, 1, 2, MPI_INT, &strided);
  MPI_Type_commit(&strided);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank_in() == 0) {
    MPI_Isend(message.data(), 1, strided, last_rank(), tag, MPI_COMM_WORLD, &request);
  } else if (rank_in() == last_rank()) {
    MPI_Irecv(message.data(), 1, strided, 0, tag, MPI_COMM_WORLD, &request);
  }
  for (int rounds = 0, has_arrived = 0; has_arrived == 0; ++rounds) {
    // Between hosts, the root can run some 16,000 calls ahead.
    require(rounds < 100'000, "collectives that never wait leave the host's messages standing");
    if (rank_in() == last_rank()) {
      MPI_Test(&request, &has_arrived, MPI_STATUS_IGNORE);
    }
    nap(rank_in() == 0 ? 50 : 0);
    MPI_Bcast(&has_arrived, 1, MPI_INT, last_rank(), MPI_COMM_WORLD);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Type_free(&strided);
}

/// Rank 0 is the passive target of an epoch, with no request of its own in sight.
TEST_CASE(passive_target, always) {
  perform_each(4, 0);
  if (size_of() == 1) {
    return;
  }
  constexpr int count = 2000;
  const std::vector<int> ones(count, 1);
  std::vector<int> cells(count);
  MPI_Win window{};
  MPI_Win_create(cells.data(), count * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
                 &window);
  int epochs = 0;
  for (const Collective collective : all_collectives) {
    PMPI_Barrier(MPI_COMM_WORLD);
    if (rank_in() == last_rank()) {
      nap(2000);
      int before = -1;
      MPI_Win_lock(epochs % 2 == 0 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, window);
      MPI_Fetch_and_op(ones.data(), &before, MPI_INT, 0, 0, MPI_SUM, window);
      MPI_Accumulate(ones.data(), count - 1, MPI_INT, 0, 1, count - 1, MPI_INT, MPI_SUM, window);
      MPI_Win_unlock(0, window);
      require(before == epochs, "an epoch was lost");
    }
    perform_waiting_for_last(collective, 4);
    ++epochs;
  }
  MPI_Win_free(&window);
  require(rank_in() != 0 || cells.back() == epochs, "the window is wrong");
}

/// Tutti's own traffic, a communicator's set-up included, never matches a user's receive.
TEST_CASE(wildcard_receive, always) {
  MPI_Comm fresh{};
  MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
  for (MPI_Comm comm : {MPI_COMM_WORLD, fresh}) {
    std::vector<int> box(1 << 18);
    MPI_Request request{};
    MPI_Irecv(box.data(), 1 << 18, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
    perform_each(3, 0, comm);
    perform_each(20011, 1, comm);
    int is_done = 0;
    MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    require(is_done == 0, "a wildcard receive took a message that the program never sent");
    PMPI_Barrier(comm);
    const int token = rank_in();
    MPI_Send(&token, 1, MPI_INT, (rank_in() + 1) % size_of(), tag, comm);
    MPI_Status status;
    MPI_Wait(&request, &status);
    require(status.MPI_TAG == tag && box[0] == (rank_in() + last_rank()) % size_of(),
            "the wrong message arrived");
  }
  MPI_Comm_free(&fresh);
}

/// The ranks that only send finish all the calls before the others begin the first.
void run_ahead(Collective collective, int calls, MPI_Comm comm) {
  const bool is_sender = follows_root(collective) == (rank_in() == 0);
  MPI_Request others = MPI_REQUEST_NULL;
  if (!is_sender) {
    PMPI_Ibarrier(MPI_COMM_WORLD, &others);
    PMPI_Wait(&others, MPI_STATUS_IGNORE);
  }
  for (int call = 0; call < calls; ++call) {
    perform({collective, 1, static_cast<std::uint64_t>(call * size_of()), comm});
    require(was_served(), "a short call was passed on");
  }
  if (is_sender) {
    PMPI_Ibarrier(MPI_COMM_WORLD, &others);
    PMPI_Wait(&others, MPI_STATUS_IGNORE);
  }
}

/// Programs count on a short message leaving at once: in a communicator's first call, and many
/// times in a row.
TEST_CASE(eager, when_named) {
  using enum Collective;
  for (const Collective collective : {bcast, scatter, reduce, gather}) {
    for (const auto& [calls_before, calls] : {std::pair{0, 1}, {0, 50}, {30, 50}}) {
      MPI_Comm comm{};
      MPI_Comm_dup(MPI_COMM_WORLD, &comm);
      for (int call = 0; call < calls_before; ++call) {
        perform({call % 3 == 0 ? allreduce : collective, 1, 0, comm});
      }
      run_ahead(collective, calls, comm);
      MPI_Comm_free(&comm);
    }
  }
}

/// The others sleep outside MPI, until the root has left a mark in a folder that all of them see.
TEST_CASE(far_ahead, when_named) {
  const std::string mark = option_values("folder").at(0) + "/root-has-left";
  // A first message needs its receiver's help to connect.
  perform({Collective::bcast, 1, 0});
  for (int naps = 0; rank_in() != 0 && !std::filesystem::exists(mark); ++naps) {
    require(naps < 3000, "the root is held up");
    nap(10'000);
  }
  for (int call = 0; call < 240; ++call) {
    perform({Collective::bcast, 1, 0});
  }
  std::ofstream{mark} << rank_in();
}

/// The last rank dawdles in the host MPI, which meanwhile takes in all that it is sent.
TEST_CASE(flood, when_named) {
  const auto peak_kib = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  long before = 0;
  std::vector<int> values(500);
  for (int call = 0; call < 30'000; ++call) {
    before = call == 3000 ? peak_kib() : before;
    for (int naps = 0; rank_in() == last_rank() && call % 5000 == 0 && naps < 500; ++naps) {
      int has_come = 0;
      MPI_Iprobe(0, tag, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
      nap(100);
    }
    values.back() = rank_in() == 0 ? call : -1;
    MPI_Bcast(values.data(), 500, MPI_INT, 0, MPI_COMM_WORLD);
    require(values.back() == call && was_served(), "a Bcast is wrong, or was passed on");
  }
  say(fmt::format("{} KiB more", peak_kib() - before));
  require(peak_kib() - before < 4096, "memory grows with the flood");
}

/// Each rank starts with another thread, so a call that blocked the process would hang the job.
TEST_CASE(threads, with_threads) {
  std::array<MPI_Comm, 3> comms{};
  for (MPI_Comm& comm : comms) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  }
  std::vector<std::jthread> workers;
  for (unsigned worker = 0; worker < comms.size(); ++worker) {
    workers.emplace_back([worker, comm = comms[worker]] {
      nap(2000 * ((worker + static_cast<unsigned>(rank_in())) % 3));
      for (unsigned call = 0; call < 48; ++call) {
        perform({.collective = all_collectives[(call + worker) % all_collectives.size()],
                 .count = call % 7 == 0 ? 12007 : 6,
                 .seed = 100 * worker + call,
                 .comm = comm,
                 .mixes_forms = call % 3 == 0});
      }
    });
  }
  workers.clear();
  for (MPI_Comm& comm : comms) {
    MPI_Comm_free(&comm);
  }
}

/// Only blocking calls, as PT-Scotch's threads make them whatever the thread level.
TEST_CASE(threads_that_block, with_threads) {
  std::array<MPI_Comm, 2> comms{};
  for (MPI_Comm& comm : comms) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  }
  std::vector<std::jthread> workers;
  workers.reserve(comms.size());
  for (MPI_Comm comm : comms) {
    workers.emplace_back([comm] {
      for (unsigned call = 0; call < 300; ++call) {
        perform({Collective::allreduce, call % 2 == 0 ? 1 : 2000, call, comm});
      }
    });
  }
  workers.clear();
  for (MPI_Comm& comm : comms) {
    MPI_Comm_free(&comm);
  }
}

/// Together they want more shared memory than a rank has, and none may wait for another's.
TEST_CASE(threads_with_long_segments, with_threads) {
  std::array<MPI_Comm, 4> comms{};
  for (MPI_Comm& comm : comms) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    force(comm, "bcast=shared:segment=256k:window=4");
  }
  std::vector<std::jthread> workers;
  for (unsigned worker = 0; worker < comms.size(); ++worker) {
    workers.emplace_back([worker, comm = comms[worker]] {
      nap(rank_in() == 0 ? 0 : 5000 * (4 - worker));
      perform({Collective::bcast, 300'007, worker * static_cast<unsigned>(size_of()), comm});
    });
  }
  workers.clear();
  for (MPI_Comm& comm : comms) {
    MPI_Comm_free(&comm);
  }
}

TEST_CASE(inside_finalize, at_finalize) {
  perform_each(3, 0);
  perform_each(20011, 1);
}

}  // namespace
}  // namespace suite
