#pragma once

#include <list>
#include <memory>

#include "execute/cells.hpp"
#include "execute/channel.hpp"
#include "transport/shm/tray.hpp"

namespace tutti {

/// What the segments of one call have in common.
struct Run {
  const Call& call;
  const Plan& plan;
  const Channel& channel;
  Cutting cutting;
  std::size_t window = 1;
  std::size_t tray_count = 0;
  std::size_t tray_bytes = 0;
  bool lends = false;    ///< Neighbours read messages straight from this rank's buffers.
  bool streams = false;  ///< The output would not stay in the caches anyway.
};

/// One run of a plan: a state machine that starts each step once those it awaits have finished.
/// It is used again and again, so that it allocates only while it grows.
class Segment {
 public:
  /// False if shared memory is not ready for it yet.
  bool start(const Run& run, std::uint64_t index, std::byte* workspace, bool follows_unfinished);
  /// Does all that can be done without waiting; false if that is nothing.
  bool advance();
  [[nodiscard]] bool is_finished() const {
    return unfinished_steps_ == 0 && detours_.empty() && (!has_lent_ || tray_.is_read());
  }
  void retire();

  /// Adds the job ranks from which it waits to hear.
  void list_awaited(std::vector<int>& ranks) const;

 private:
  /// A message between neighbours that the host MPI carries.
  struct Detour {
    static constexpr int outgoing = -1;

    int step = outgoing;
    std::vector<std::byte> message;
    Transfer transfer;
  };

  [[nodiscard]] const Step& step_at(int index) const {
    return run_->plan.schedule.steps[static_cast<std::size_t>(index)];
  }
  [[nodiscard]] const Plan::Route& route_of(int index) const {
    return run_->plan.routes[static_cast<std::size_t>(index)];
  }

  [[nodiscard]] bool streams(int index) const { return run_->streams && route_of(index).is_final; }
  [[nodiscard]] CrateStock& crates() const { return run_->channel.neighbours->memory().crates(); }

  void begin(int index);
  void begin_message(int index);
  void finish(int index);
  void finish_with_rider(int index);
  bool poll(int index);
  bool poll_detours();

  void post(int index, std::size_t capacity);
  std::uint32_t store(int index, std::size_t capacity, std::size_t reader_count);
  void fill(const Slice& data, std::byte* room, std::size_t capacity) const;
  bool collect(int index);
  void borrow(int index, const std::byte* address);
  void consume_crate(int index, CrateNumber crate);
  void consume(int index, const std::byte* message, const Move& refill = {});
  void begin_transfer(int index, std::size_t capacity);
  void begin_detour(int index, int rank, std::size_t capacity);
  void address_transfer(Transfer& transfer, int index, int rank, std::size_t capacity) const;
  [[nodiscard]] std::size_t capacity_of(const Slice& data) const;

  const Run* run_ = nullptr;
  Cells cells_;
  Tray tray_;
  std::uint32_t window_tag_ = 0;
  bool has_lent_ = false;
  std::size_t unfinished_steps_ = 0;
  std::vector<int> awaited_count_;
  std::vector<int> ready_;
  std::size_t next_ready_ = 0;
  std::vector<int> under_way_;
  std::vector<Transfer> transfers_;
  /// By step: a crate that already holds the message which that step will send next.
  std::vector<std::optional<CrateNumber>> refilled_;
  std::list<Detour> detours_;
  std::vector<std::byte> borrowed_;
};

}  // namespace tutti
