// A job whose ranks are threads of this process. All see an arena at one address, so that
// ThreadSanitizer follows what passes through it.
#pragma once

#include "fake_mpi.hpp"
#include "runtime/team/team.hpp"

namespace tutti::test {

/// Zeroed, and costing only the pages that are touched.
std::shared_ptr<Arena> make_arena();

/// False where the system lacks `process_vm_readv`, as under emulation.
bool can_read_processes();

/// Leaves it so many units, and no crate.
void fill_pool(SharedMemory& memory, std::size_t spare_units);

/// As if new teams wanted all of this rank's slots.
void press_for_slots(SlotTable& table);

/// In blocks.
std::vector<Place> hosts_of(int hosts, int ranks_per_host);

/// Runs the program on that many threads. Returns the message that ended the job, if any did.
/// CMocka's assertions jump, so the ranks use `expect` instead.
std::string run_ranks(int count, const std::function<void(FakeMpi&)>& program);

/// Unless it holds, ends the job with a message that begins with "FAILED".
void expect(bool holds, std::string_view otherwise);

struct Rank {
  FakeMpi& native;
  Context& context;
  int number;
  int count;

  /// Of all ranks. They name the same team by the same `id`.
  [[nodiscard]] std::unique_ptr<Team> team(std::uint64_t id = 1) const;
  /// A barrier outside Tutti.
  void meet() const { native.barrier({}); }
};

struct Cluster {
  std::vector<Place> places;
  bool is_threaded = false;
  bool has_shared_memory = true;
  int ranks_per_processor = 2;
  std::size_t cache_bytes = SIZE_MAX;
  pid_t process = 0;  ///< Where ranks look for each other's loans; 0 for this one.
  std::string table;  ///< Empty for the built-in one.
  /// In place of a measurement, which would make a test's choices depend on the clock.
  TimedNetwork network{12e-6, 8e-6, 0.833e-9, true};

  /// From Init to Finalize; as `run_ranks`.
  std::string run(const std::function<void(const Rank&)>& program) const;
};

}  // namespace tutti::test
