// What this machine allows two ranks on one host, with no library in the way.
#include <array>
#include <atomic>

#include "common/text.hpp"
#include "harness/library.hpp"
#include "harness/race.hpp"
#include "harness/timing.hpp"
#include "probes/figure.hpp"
#include "probes/socket_limits.hpp"
#include "reduce/kernels.hpp"

namespace tutti::bench {
namespace {

/// Apart by two cache lines, since processors fetch lines in pairs.
struct alignas(128) Line {
  std::atomic<std::uint64_t> call;
  double value;
};

/// What one rank writes and the other reads.
struct Outbox {
  /// Calls take turns, so that none overwrites what the peer has yet to read.
  std::array<Line, 2> lines;
  std::array<std::byte, 128 << 10> piece;
};

/// The least that an Allreduce of one double can do: a line crosses each way, at the same time.
void compare_bare_exchange(Outbox& own, const Outbox& peer) {
  constexpr int rounds = 41;
  constexpr int calls = 4000;
  Workload workload({Collective::allreduce, sizeof(double)}, MPI_COMM_WORLD);
  std::uint64_t call = 0;
  volatile double sum = 0;
  const auto exchange = [&] {
    const std::size_t turn = ++call % own.lines.size();
    const auto value = static_cast<double>(call);
    own.lines[turn].value = value;
    own.lines[turn].call.store(call, std::memory_order_release);
    while (peer.lines[turn].call.load(std::memory_order_acquire) != call) {
    }
    sum = value + peer.lines[turn].value;
  };
  std::vector<double> bare;
  std::vector<double> ours;
  std::vector<double> host;
  std::vector<double> excess;
  const std::uint64_t served_before = calls_served();
  for (int round = 0; round < rounds; ++round) {
    bare.push_back(time_back_to_back(
        MPI_COMM_WORLD, calls, [&] { workload.refresh(); }, exchange));
    ours.push_back(time_round(workload, Side::tutti, calls));
    host.push_back(time_round(workload, Side::host, calls));
    excess.push_back(ours.back() - bare.back());
  }
  say_figure("Bare exchange of one cache line (ns)", 1e9 * median_of(bare));
  say_figure("8 B Allreduce, host MPI (ns)", 1e9 * median_of(host));
  say_figure("8 B Allreduce, Tutti (ns)", 1e9 * median_of(ours));
  say_figure("Tutti's time over the bare exchange's, round by round (ns)", 1e9 * median_of(excess));
  say_figure("Those calls served by Tutti (%)",
             100 * static_cast<double>(calls_served() - served_before) / (rounds * calls));
}

void say_bandwidth(std::string_view what, std::size_t bytes, double seconds) {
  say_figure(fmt::format("{}, {} (GB/s)", what, format_size(bytes)),
             static_cast<double>(bytes) / seconds / 1e9);
}

/// Both ranks work at once, as they do in a collective.
void measure_local_bandwidth(std::size_t bytes) {
  const Values values{.bits = Values::bits_of_any_element};
  const Buffer source(bytes);
  const Buffer target(bytes);
  values.fill(source.data(), 0, 0, bytes / sizeof(double));
  const auto calls = static_cast<int>((32 << 20) / bytes);
  const auto time = [&](auto&& work) {
    return median_of_rounds(
        MPI_COMM_WORLD, calls, [] {}, work);
  };
  say_bandwidth("Copy", bytes, time([&] { std::memcpy(target.data(), source.data(), bytes); }));
  const auto sum = find_kernel({Op::sum, Element::float64});
  say_bandwidth("Adding one vector of doubles to another", bytes, time([&] {
                  sum(target.data(), target.data(), source.data(), bytes / sizeof(double));
                }));
}

void measure_peer_bandwidth(Outbox& own, const Outbox& peer) {
  constexpr int calls = 100;
  const Buffer target(own.piece.size());
  Values values{.bits = Values::bits_of_any_element};
  const auto rewrite = [&] {
    ++values.generation;
    PMPI_Barrier(MPI_COMM_WORLD);
    values.fill(own.piece.data(), 0, 0, own.piece.size() / sizeof(double));
    PMPI_Barrier(MPI_COMM_WORLD);
  };
  const auto copy = [&] { std::memcpy(target.data(), peer.piece.data(), peer.piece.size()); };
  say_bandwidth("Copy of what the peer just wrote", own.piece.size(),
                median_of_rounds(MPI_COMM_WORLD, calls, rewrite, copy));
}

Outbox& outbox_of(int rank, MPI_Win window) {
  MPI_Aint bytes = 0;
  int unit = 0;
  void* start = nullptr;
  PMPI_Win_shared_query(window, rank, &bytes, &unit, &start);
  auto room = static_cast<std::size_t>(bytes);
  return *static_cast<Outbox*>(std::align(alignof(Outbox), sizeof(Outbox), start, room));
}

int run(const std::vector<std::string>& /*arguments*/) {
  if (const BenchResult job = describe_run(true, false); job.ranks != 2 || job.hosts != 1) {
    throw InputError{"it needs two ranks on one host"};
  }
  MPI_Win window = MPI_WIN_NULL;
  void* start = nullptr;
  PMPI_Win_allocate_shared(sizeof(Outbox) + alignof(Outbox), 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                           &start, &window);
  const int rank = rank_in(MPI_COMM_WORLD);
  Outbox& own = *new (&outbox_of(rank, window)) Outbox{};
  const Outbox& peer = outbox_of(1 - rank, window);
  compare_bare_exchange(own, peer);
  measure_local_bandwidth(128 << 10);
  measure_local_bandwidth(8 << 20);
  measure_peer_bandwidth(own, peer);
  PMPI_Win_free(&window);
  measure_socket();
  return 0;
}

}  // namespace
}  // namespace tutti::bench

int main(int argc, char** argv) {
  return tutti::bench::run_job("limits", argc, argv, tutti::bench::run);
}
