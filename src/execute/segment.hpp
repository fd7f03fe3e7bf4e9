#pragma once

#include <optional>

#include "execute/cells.hpp"
#include "execute/task.hpp"

namespace tutti {

/// What the segments of one call have in common.
struct Run {
  const Call* call = nullptr;
  const Plan* plan = nullptr;
  const Channel* channel = nullptr;
  Cutting cutting;
  Header header;
  std::size_t window = 1;
  bool lends = false;    ///< Local ranks read messages straight from this rank's buffers.
  bool streams = false;  ///< The output would not stay in the caches anyway.
};

/// One run of a plan: a state machine that starts each step once those it awaits have finished.
/// It is used again and again, so that it allocates only while it grows.
class Segment {
 public:
  void start(const Run& run, std::uint64_t index, std::byte* workspace);
  /// Does all that can be done without waiting; false if that is nothing.
  bool advance();
  [[nodiscard]] bool is_finished() const { return unfinished_steps_ == 0 && is_clear_; }
  void retire() const { cells_.close(); }

  /// As those of a `Task`.
  void list_awaited(std::vector<Awaited>& awaited) const;
  void cancel();
  [[nodiscard]] bool has_begun() const;

 private:
  [[nodiscard]] const Step& step_at(int index) const {
    return run_->plan->schedule.steps[static_cast<std::size_t>(index)];
  }
  [[nodiscard]] const Plan::Route& route_of(int index) const {
    return run_->plan->routes[static_cast<std::size_t>(index)];
  }

  [[nodiscard]] bool streams(int index) const { return run_->streams && route_of(index).is_final; }
  [[nodiscard]] SharedMemory& memory() const { return *run_->channel->memory; }
  [[nodiscard]] Header header_of(int index) const {
    return {run_->header.call, first_tag_ + route_of(index).key, run_->header.length};
  }
  [[nodiscard]] bool is_unmatched(int index) const;

  void begin(int index);
  void begin_message(int index);
  void finish(int index);
  void finish_with_rider(int index);
  bool poll(int index);

  void post(int index, std::size_t capacity);
  std::optional<Payload> stored(int index, std::size_t bytes, std::size_t reader_count);
  bool collect(int index);
  bool borrow(int index, const Message& message);
  bool consume_crate(int index, CrateNumber crate);
  void consume(int index, const std::byte* message, const Move& refill = {});
  void begin_transfer(int index, std::size_t capacity);
  [[nodiscard]] std::size_t capacity_of(const Slice& data) const;

  const Run* run_ = nullptr;
  Cells cells_;
  std::uint64_t first_tag_ = 0;
  Outbox outbox_;
  bool is_clear_ = true;
  bool has_met_peer_ = false;
  std::size_t unfinished_steps_ = 0;
  std::vector<int> awaited_count_;
  std::vector<int> ready_;
  std::size_t next_ready_ = 0;
  std::vector<int> under_way_;
  std::vector<Transfer> transfers_;
  /// By step: a crate that already holds the message which that step will send next.
  std::vector<std::optional<CrateNumber>> refilled_;
  std::vector<std::byte> borrowed_;
};

}  // namespace tutti
