// Counts of every kind, in place or not, and calls that follow each other closely.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <span>

#include "call.hpp"

namespace suite {
namespace {

/// Counts below the rank count, and on both sides of likely chunk and algorithm boundaries.
TEST_CASE(odd_sizes, always) {
  for (const Collective collective : all_collectives) {
    bool is_served = false;
    for (const int count : {1, 2, 3, 7, 15, 17, 255, 1023, 1024, 1025, 8191, 16385, 65537}) {
      perform({collective, count, mix(1, static_cast<unsigned>(count))});
      is_served = is_served || was_served();
    }
    if (expects_service() && !has_races() && !is_served) {
      fail(fmt::format("no {} was served", name_of(collective)));
    }
  }
  perform({Collective::allreduce, 1048589});
  perform({Collective::bcast, 2097169, 1});
  perform_each(33, 2, MPI_COMM_SELF);
}

/// A short run for tests whose subject is something else.
TEST_CASE(smoke, when_named) {
  perform_each(3, 1);
  perform_each(20011, 2);
}

/// New pages at an old address: a NIC that still knew the old ones would move stale data.
TEST_CASE(fresh_buffers, when_named) {
  constexpr int bytes = 1 << 20;
  void* address = nullptr;
  for (char fill = 1; fill < 8; ++fill) {
    address = mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const std::span buffer{static_cast<char*>(address), bytes};
    std::ranges::fill(buffer, rank_in() == 0 ? fill : char{0});
    MPI_Bcast(address, bytes, MPI_CHAR, 0, MPI_COMM_WORLD);
    require(std::ranges::count(buffer, fill) == bytes, "the data came from, or went to, old pages");
    munmap(address, bytes);
  }
}

TEST_CASE(in_place, always) {
  std::uint64_t seed = 0;
  for (const int count : {1, 5, 1031, 1031, 40001}) {
    for (const Collective collective : all_collectives) {
      perform({.collective = collective, .count = count, .seed = seed, .in_place = true});
    }
    seed += 3;
  }
}

/// Having nothing to move is a local fact, and a rank that skipped a call would be out of step.
TEST_CASE(zero_counts, always) {
  perform_each(0, 0);
  MPI_Bcast(nullptr, 0, MPI_INT, 0, MPI_COMM_WORLD);
  for (int idle = 0; idle < size_of(); ++idle) {
    for (const Collective collective : all_collectives) {
      const int count = has_uneven_blocks(collective) && idle % 3 == 1 ? 20011 : 3;
      perform({.collective = collective, .count = count, .seed = 1, .idle_rank = idle});
    }
  }
}

/// A fast rank starts the next call while a slow one still reads: no slot may be reused too soon.
TEST_CASE(back_to_back, always) {
  constexpr unsigned calls_in_a_run = 20;
  for (unsigned call = 0; call < 1600; ++call) {
    const unsigned run = call / calls_in_a_run;
    if (call % calls_in_a_run == 0 && static_cast<int>(run) % size_of() == rank_in()) {
      nap(500);
    }
    const auto count = static_cast<int>(1 + mix(2, call) % (call % 16 == 0 ? 5000 : 12));
    // A steady root can run far ahead of the others.
    const unsigned seed = run % 3 == 0 ? call : call * static_cast<unsigned>(size_of());
    perform({all_collectives[run % all_collectives.size()], count, seed});
  }
}

/// So many segments that the mailbox comes round hundreds of times.
TEST_CASE(countless_segments, when_named) {
  force(MPI_COMM_WORLD, "bcast=shared:segment=8:window=8");
  perform({Collective::bcast, 140'007});
  force(MPI_COMM_WORLD, "");
}

/// Ranks on emulated hosts share a clock too.
TEST_CASE(barrier_holds, always) {
  const auto now = [] { return long{std::chrono::steady_clock::now().time_since_epoch().count()}; };
  for (int late = 0; late < size_of(); ++late) {
    nap(late == rank_in() ? 3000 : 0);
    long entered = now();
    MPI_Barrier(MPI_COMM_WORLD);
    const long left = now();
    PMPI_Bcast(&entered, 1, MPI_LONG, late, MPI_COMM_WORLD);
    require(left >= entered, "left a barrier before the last rank entered it");
  }
}

/// Over 2 GiB, with counts that fit an int. Allow 2.1 GiB a rank.
TEST_CASE(huge, when_named) {
  constexpr std::size_t count = (std::size_t{1} << 29) + 840;
  const auto ranks = static_cast<unsigned>(size_of());
  const auto rank = static_cast<unsigned>(rank_in());
  const std::size_t block = count / ranks;
  std::vector<unsigned> values(block * ranks);
  const auto step = [&](auto input, auto call, auto output) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      values[index] = static_cast<unsigned>(input(index));
    }
    call();
    require(was_served(), "a huge call was passed on");
    for (std::size_t index = 0; index < values.size(); ++index) {
      require(values[index] == static_cast<unsigned>(output(index)), "a huge result is wrong");
    }
  };
  const auto own = [&](std::size_t index) { return index * 3 + rank; };
  const auto whole = static_cast<int>(values.size());
  const auto part = static_cast<int>(block);
  unsigned* data = values.data();
  step(
      own, [&] { MPI_Allreduce(MPI_IN_PLACE, data, whole, MPI_UNSIGNED, MPI_SUM, MPI_COMM_WORLD); },
      [&](std::size_t index) { return index * 3 * ranks + ranks * (ranks - 1) / 2; });
  step(
      own, [&] { MPI_Bcast(data, whole, MPI_UNSIGNED, 0, MPI_COMM_WORLD); },
      [&](std::size_t index) { return index * 3; });
  step(
      own,
      [&] { MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, data, part, MPI_UNSIGNED, MPI_COMM_WORLD); },
      [&](std::size_t index) { return index * 3 + index / block; });
  step(
      own,
      [&] { MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, data, part, MPI_UNSIGNED, MPI_COMM_WORLD); },
      [&](std::size_t index) { return (rank * block + index % block) * 3 + index / block; });
}

}  // namespace
}  // namespace suite
