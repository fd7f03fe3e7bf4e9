#include "process.hpp"

#include <unistd.h>

#include <cmath>
#include <cstring>

#include "cluster.hpp"

namespace tutti::test {
namespace {

/// All seeds use the same arenas, as their page faults would take longer than a seed.
std::shared_ptr<Arena> arena_of(int rank) {
  static std::map<int, std::shared_ptr<Arena>> arenas;
  std::shared_ptr<Arena>& arena = arenas[rank];
  return arena ? arena : arena = make_arena();
}

template <typename Part>
void clear(Part* parts, std::size_t count = 1) {
  std::memset(static_cast<void*>(parts), 0, count * sizeof(Part));
}

/// All but the messages' bytes.
void clear(Arena& arena, std::size_t local_ranks, std::size_t ring_descriptors) {
  clear(&arena.returned_crates);
  clear(arena.descriptors.data(), local_ranks * ring_descriptors);
  clear(arena.taken.data(), local_ranks);
  clear(arena.batons.data(), local_ranks);
  clear(&arena.log);
  for (Slot& slot : arena.slots) {
    slot.flags[0].stamp = slot.flags[1].stamp = slot.departures.value = 0;
  }
}

std::unique_ptr<SharedMemory> shrunken_memory(const Scenario& scenario, int own_rank) {
  static const pid_t process = getpid();
  const auto host_of = [&](int rank) {
    return scenario.agreed.places[static_cast<std::size_t>(rank)].host;
  };
  std::vector<SharedMemory::Peer> peers;
  int own_index = 0;
  for (int rank = 0; rank < scenario.rank_count(); ++rank) {
    if (host_of(rank) == host_of(own_rank)) {
      own_index += rank < own_rank ? 1 : 0;
      peers.push_back({arena_of(rank), process, rank});
    }
  }
  clear(*arena_of(own_rank), peers.size(), scenario.ring_descriptors);
  auto memory = std::make_unique<SharedMemory>(std::move(peers), own_index, scenario.can_read_peers,
                                               scenario.ring_descriptors);
  for (std::size_t slot = scenario.free_slots; slot < Arena::slot_count; ++slot) {
    memory->slots().claim();
  }
  if (scenario.free_pool_units) {
    fill_pool(*memory, *scenario.free_pool_units);
  }
  return memory;
}

}  // namespace

std::int64_t SimulatedSystem::now_nanoseconds() {
  if (scheduler_.dice.one_in(8)) {
    scheduler_.yield();
  }
  const std::int64_t now = scheduler_.now_nanoseconds() + ++lead_nanoseconds_;
  if (planned_leap_nanoseconds_ != 0 && scheduler_.dice.one_in(2)) {
    lead_nanoseconds_ += std::exchange(planned_leap_nanoseconds_, 0);
  }
  return now;
}

Process::Process(const Scenario& scenario, Scheduler& scheduler, FakeJob& job, int rank)
    : system(scheduler),
      native(job, rank, system),
      scheduler_(scheduler),
      tick_nanoseconds_(scenario.tick_nanoseconds),
      running_threads_(scenario.programs.size()) {
  native.is_threaded = running_threads_ > 1;
  native.moves_calls_in_flight = scenario.has_hook;
  Thresholds thresholds = scenario.thresholds;
  // Unlike the rest, the size of a cache must not matter to other ranks.
  thresholds.prepared_calls = scheduler.dice.any_of({2U, 4U, 64U});
  context = std::make_unique<Context>(
      native, system, scenario.agreed, thresholds,
      scenario.has_shared_memory ? shrunken_memory(scenario, rank) : nullptr);
  if (scenario.has_progress_thread) {
    context->engine().admit_threads();
  }
  if (scenario.has_hook) {
    native.hook = [this] {
      if (Engine& engine = context->engine(); engine.has_flights() || ++polls_ % 8 == 0) {
        engine.progress(Engine::Caller::native_hook);
      }
    };
  }
}

void Process::move_flights() {
  Engine& engine = context->engine();
  while (running_threads_ > 0) {
    const bool has_moved = engine.has_flights() &&
                           engine.progress(Engine::Caller::progress_thread) == Engine::Round::moved;
    scheduler_.sleep(has_moved ? 0 : tick_nanoseconds_ * scheduler_.dice.below(200));
  }
}

void Process::end_thread() {
  if (--running_threads_ == 0) {
    context->finish();
    const std::optional<double> saved = conclude(context->profile()).saved_seconds;
    expect(!saved || std::isfinite(*saved), "the time saved is no number");
  }
}

}  // namespace tutti::test
