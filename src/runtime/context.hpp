#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "runtime/agreement.hpp"
#include "runtime/engine.hpp"
#include "runtime/findings.hpp"
#include "runtime/statistics.hpp"
#include "transport/fabric/fabric.hpp"

namespace tutti {

/// A transport between hosts, and which kind it is.
struct Network {
  Wire wire = Wire::none;
  Transport* transport = nullptr;
};

/// What the process owns from Init on, and all its teams share.
class Context {
 public:
  /// Collective over the job, as is `finish`. It connects to the neighbours, unless a test brings
  /// shared memory of its own.
  Context(NativeMpi& native, Agreement agreed, std::unique_ptr<SharedMemory> memory = nullptr);
  void finish();

  [[nodiscard]] NativeMpi& native() const { return native_; }
  [[nodiscard]] const Agreement& agreed() const { return agreed_; }
  [[nodiscard]] const Settings& settings() const { return agreed_.settings; }
  [[nodiscard]] bool is_reporting() const { return !settings().report_file.empty(); }
  [[nodiscard]] int own_rank() const { return native_.own_index(); }

  /// Null if ranks on one host talk as hosts do.
  [[nodiscard]] SharedMemory* shared_memory() const { return memory_.get(); }
  [[nodiscard]] Engine& engine() { return engine_; }
  [[nodiscard]] Statistics& statistics() { return statistics_; }

  /// A program may poll with calls that never wait, until its own messages have arrived.
  void count_served() {
    constexpr std::uint64_t calls_between_visits = 256;
    if (statistics_.served.add_one(native_.is_threaded) % calls_between_visits == 0) [[unlikely]] {
      engine_.attend();
    }
  }
  /// This rank's part of the report.
  [[nodiscard]] RunReport report();
  /// On rank 0, with all ranks' parts or its own.
  void deliver_report(RunReport report);
  /// After a timed call: rank 0 writes what it knows now and then, in case the job does not end
  /// well.
  void keep_report_fresh(std::uint64_t now_ticks) {
    if (now_ticks > next_report_ticks_.load(std::memory_order_relaxed)) [[unlikely]] {
      deliver_partial_report(now_ticks);
    }
  }
  /// The findings of a contest, which count once the job ends.
  void keep(std::shared_ptr<const Contest> contest);

  /// Chosen once, in Init; none if all ranks share memory.
  [[nodiscard]] Network network() const { return network_; }
  /// Of a network that was found far slower than the built-in table's; else 0.
  [[nodiscard]] std::uint32_t network_ns_per_byte() const { return network_ns_per_byte_; }

  /// For teams of these ranks of the job, on which only TUTTI_ALGORITHM forces anything.
  std::shared_ptr<Planner> planner_for(const std::vector<int>& job_ranks, Wire wire);

  /// Puts it in the report and, the first time and if `is_spokesman`, on stderr.
  void complain(const std::string& text, bool is_spokesman);

 private:
  struct KnownPlanner {
    std::vector<Place> places;
    Wire wire;
    std::shared_ptr<Planner> planner;
  };

  std::unique_ptr<SharedMemory> connect_neighbours();
  void open_network();
  void open_fabric(bool is_forced);
  void time_network();
  void deliver_partial_report(std::uint64_t now_ticks);
  void describe_job(RunReport& report, int ranks) const;
  Findings findings();

  NativeMpi& native_;
  Agreement agreed_;
  Statistics statistics_;
  std::unique_ptr<SharedMemory> memory_;
  std::unique_ptr<Transport> native_transport_;
  std::optional<Fabric> fabric_;
  Engine engine_;
  Network network_;
  std::uint32_t network_ns_per_byte_ = 0;

  std::atomic<std::uint64_t> next_report_ticks_ = 0;

  std::mutex mutex_;
  std::vector<std::shared_ptr<const Contest>> contests_;
  Findings of_freed_teams_;
  std::list<KnownPlanner> planners_;  ///< The one that was used last comes first.
};

}  // namespace tutti
