#include "cluster.hpp"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

namespace tutti::test {

std::shared_ptr<Arena> make_arena() {
  void* pages =
      mmap(nullptr, sizeof(Arena), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return {static_cast<Arena*>(pages), [](Arena* arena) { munmap(arena, sizeof(Arena)); }};
}

void fill_pool(SharedMemory& memory, std::size_t spare_units) {
  memory.pool().allocate(
      {}, sizeof(Arena::pool) - spare_units * Pool::unit_bytes - cache_line_bytes, 1);
  while (memory.crates().take()) {
  }
}

void press_for_slots(SlotTable& table) {
  std::vector<int> claims;
  for (int refusals = 0; refusals < 2;) {
    const int claim = table.claim();
    claim == SlotTable::none ? void(++refusals) : claims.push_back(claim);
  }
  std::ranges::for_each(claims, [&](int claim) { table.unclaim(claim); });
}

std::vector<Place> hosts_of(int hosts, int ranks_per_host) {
  std::vector<Place> places(static_cast<std::size_t>(hosts * ranks_per_host));
  std::ranges::generate(places, [&, rank = 0]() mutable { return Place{rank++ / ranks_per_host}; });
  return places;
}

std::string run_ranks(int count, const std::function<void(FakeMpi&)>& program) {
  FakeJob job{static_cast<std::size_t>(count)};
  std::vector<std::jthread> threads;
  threads.reserve(job.ranks.size());
  for (const int rank : job.ranks) {
    threads.emplace_back([&, rank] {
      try {
        FakeMpi native{job, rank, real_system()};
        program(native);
      } catch (const std::exception& error) {
        job.end("FAILED on rank " + std::to_string(rank) + ": " + error.what());
      }
    });
  }
  threads.clear();
  return job.last_words;
}

void expect(bool holds, std::string_view otherwise) {
  if (!holds) {
    throw std::runtime_error{std::string{otherwise}};
  }
}

std::unique_ptr<Team> Rank::team(std::uint64_t id) const {
  const std::span<const int> all = native.members();
  return std::make_unique<Team>(context, Team::reach_of(context, {all.begin(), all.end()}),
                                Team::child_id(1, id));
}

bool can_read_processes() { return process_vm_readv(getpid(), nullptr, 0, nullptr, 0, 0) == 0; }

std::string Cluster::run(const std::function<void(const Rank&)>& program) const {
  static const std::shared_ptr<const Table> built_in =
      load_table(std::string{built_in_table_text()});
  const Agreement agreed{// The time-out turns a hang into a message.
                         .settings = {.transport = TransportSetting::mpi, .timeout_seconds = 30},
                         .host_count = Layout{places}.host_count(),
                         .ranks_per_processor = ranks_per_processor,
                         .table = table.empty() ? built_in : load_table(table),
                         .places = places,
                         .own_cache_bytes = cache_bytes};
  std::map<int, std::vector<SharedMemory::Peer>> on_host;
  const auto count = static_cast<int>(places.size());
  for (int rank = 0; rank < count; ++rank) {
    on_host[places[static_cast<std::size_t>(rank)].host].push_back(
        {make_arena(), process != 0 ? process : getpid(), rank});
  }
  return run_ranks(count, [&](FakeMpi& native) {
    const int rank = native.own_index();
    const auto& peers = on_host.at(places[static_cast<std::size_t>(rank)].host);
    const auto own = std::ranges::find(peers, rank, &SharedMemory::Peer::job_rank) - peers.begin();
    native.is_threaded = is_threaded;
    native.moves_calls_in_flight = true;
    Context context{native,
                    real_system(),
                    agreed,
                    {.assumed_network = network},
                    has_shared_memory ? std::make_unique<SharedMemory>(peers, static_cast<int>(own),
                                                                       can_read_processes())
                                      : nullptr};
    program({native, context, rank, count});
    context.finish();
  });
}

}  // namespace tutti::test
