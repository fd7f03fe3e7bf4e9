#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "common/ticks.hpp"
#include "report/report_file.hpp"
#include "runtime/agreement.hpp"
#include "runtime/engine/engine.hpp"
#include "runtime/statistics.hpp"
#include "runtime/tune/findings.hpp"
#include "runtime/watch/watch.hpp"
#include "transport/fabric/fabric.hpp"

namespace tutti {

/// A transport between hosts, and which kind it is.
struct Network {
  WireKind wire = WireKind::none;
  Transport* transport = nullptr;
  bool is_hardware = false;  ///< libfabric, over one of its providers for hardware.
};

/// What the process owns from Init on, and all its teams share.
class Context {
 public:
  /// Charges its lifetime to the report's time saved.
  class Overhead {
   public:
    explicit Overhead(Context& context)
        : context_(context), start_(context.is_reporting() ? context.now_nanoseconds() : 0) {}
    Overhead(const Overhead&) = delete;
    Overhead& operator=(const Overhead&) = delete;
    ~Overhead() {
      if (context_.is_reporting()) {
        context_.statistics().add_overhead(context_.now_nanoseconds() - start_);
      }
    }

   private:
    Context& context_;
    std::int64_t start_;
  };

  /// Collective over the job, as is `finish`. It connects to the local ranks, unless a test brings
  /// shared memory of its own.
  Context(NativeMpi& native, System& system, Agreement agreed, const Thresholds& thresholds = {},
          std::unique_ptr<SharedMemory> memory = nullptr);
  void finish();

  [[nodiscard]] NativeMpi& native() const { return native_; }
  [[nodiscard]] std::int64_t now_nanoseconds() const { return system_.now_nanoseconds(); }
  [[nodiscard]] const Agreement& agreed() const { return agreed_; }
  [[nodiscard]] const Settings& settings() const { return agreed_.settings; }
  [[nodiscard]] const Thresholds& thresholds() const { return thresholds_; }
  [[nodiscard]] bool is_reporting() const { return !settings().report_file.empty(); }
  [[nodiscard]] int own_rank() const { return native_.own_index(); }

  /// Null if ranks on one host talk as hosts do.
  [[nodiscard]] SharedMemory* shared_memory() const { return memory_.get(); }
  /// Chosen once, in Init; none if all ranks share memory.
  [[nodiscard]] Network network() const { return network_; }
  [[nodiscard]] Engine& engine() { return engine_; }
  [[nodiscard]] Statistics& statistics() { return statistics_; }
  [[nodiscard]] Findings& findings() { return findings_; }

  /// For teams of these ranks of the job, on which only TUTTI_ALGORITHM forces anything.
  std::shared_ptr<Planner> planner_for(const std::vector<int>& job_ranks, WireKind wire);

  /// A program may poll with calls that never wait, until its own messages have arrived.
  void count_served() {
    constexpr std::uint64_t calls_between_visits = 256;
    if (statistics_.served.add_one(native_.is_threaded) % calls_between_visits == 0) [[unlikely]] {
      engine_.attend();
    }
  }
  /// Only the first few are told, as each may have other sizes.
  void complain_of_truncation(const std::string& text);

  /// Where the program's own time begins and ends. They do nothing unless there is to be a report.
  void start_watching();
  void stop_watching();
  /// Between those two, as `Watch::note`.
  void note_call(const TimedCall& call) {
    watch_->note(call);
    if (call.end >= next_look_at_clock_.load(std::memory_order_relaxed) &&
        current_call.row != nullptr) [[unlikely]] {
      keep_report_fresh(call.end);
    }
  }
  /// This rank's part of the report.
  [[nodiscard]] Profile profile();
  /// On rank 0, with all ranks' parts or its own.
  void deliver_report(const Profile& profile);

 private:
  struct KnownPlanner {
    std::vector<Place> places;
    WireKind wire;
    std::shared_ptr<Planner> planner;
  };

  std::unique_ptr<SharedMemory> connect_local_ranks();
  Network open_network();
  Network open_fabric();
  std::optional<TimedNetwork> time_network();
  void keep_report_fresh(std::uint64_t now_ticks);
  Profile profile_so_far();

  NativeMpi& native_;
  System& system_;
  Agreement agreed_;
  Thresholds thresholds_;
  std::int64_t started_at_ = system_.now_nanoseconds();
  std::uint64_t started_at_ticks_ = ticks();
  Statistics statistics_{native_.is_threaded};
  Findings findings_;
  std::unique_ptr<SharedMemory> memory_;
  std::unique_ptr<Transport> native_transport_;
  std::optional<Fabric> fabric_;
  Network network_;
  std::optional<TimedNetwork> timed_network_;
  Engine engine_;

  std::unique_ptr<Watch> watch_;
  std::optional<ReportFile> report_file_;                       ///< On rank 0.
  std::atomic<std::uint64_t> next_look_at_clock_ = UINT64_MAX;  ///< In ticks.
  std::int64_t next_report_at_ = INT64_MIN;
  std::atomic<int> truncations_told_ = 0;

  std::mutex mutex_;
  std::list<KnownPlanner> planners_;  ///< The one that was used last comes first.
};

}  // namespace tutti
