#include "execute/executor.hpp"

#include <bit>
#include <cstdlib>
#include <new>
#include <numeric>

#include "execute/segment.hpp"
#include "execute/short_exchange.hpp"

namespace tutti {
namespace {

constexpr std::size_t most_segments = 1U << Channel::window_bits;
/// A workspace that a forced segment size or a huge element blew up is not kept for the next call.
constexpr std::size_t kept_workspace_bytes = std::size_t{256} << 20;

class Executor {
 public:
  void run(const Run& run) {
    window_ = run.window;
    const std::uint64_t count = run.cutting.segment_count;
    const std::size_t stride = run.cutting.workspace_bytes;
    reserve(window_ * stride);
    Transport* wire = run.plan.transfer_count != 0 ? run.channel.wire : nullptr;
    Waiter waiter{*run.channel.watch, wire != nullptr};
    for (started_ = retired_ = 0; retired_ < count;) {
      bool has_moved = false;
      if (started_ < count && started_ - retired_ < window_ &&
          segment(started_).start(run, started_, workspace_.get() + place_of(started_) * stride,
                                  started_ != retired_)) {
        // Its sends go out before older segments' messages are taken in, so peers never starve.
        segment(started_++).advance();
        has_moved = true;
      } else if (wire != nullptr) {
        wire->progress();
      }
      if (advance_all() || has_moved) {
        waiter.note_progress();
      } else {
        waiter.pause([&] { return awaited(); });
      }
    }
    if (workspace_bytes_ > kept_workspace_bytes) {
      workspace_.reset();
      workspace_bytes_ = 0;
    }
  }

 private:
  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };

  [[nodiscard]] std::size_t place_of(std::uint64_t index) const {
    return index < window_ ? index : index % window_;
  }
  Segment& segment(std::uint64_t index) { return segments_[place_of(index)]; }

  bool advance_all() {
    bool has_moved = false;
    for (std::uint64_t index = retired_; index < started_; ++index) {
      has_moved = segment(index).advance() || has_moved;
      if (index == retired_ && segment(index).is_finished()) {
        segment(retired_++).retire();
        return true;
      }
    }
    return has_moved;
  }

  std::vector<int> awaited() {
    std::vector<int> ranks;
    for (std::uint64_t index = retired_; index < started_; ++index) {
      segment(index).list_awaited(ranks);
    }
    return ranks;
  }

  void reserve(std::size_t bytes) {
    if (bytes > workspace_bytes_) {
      workspace_.reset();
      workspace_bytes_ = round_up(bytes, Arena::page_bytes);
      workspace_.reset(
          static_cast<std::byte*>(std::aligned_alloc(Arena::page_bytes, workspace_bytes_)));
      if (!workspace_) {
        throw std::bad_alloc{};
      }
    }
  }

  std::array<Segment, most_segments> segments_;
  std::size_t window_ = 1;
  std::uint64_t started_ = 0;
  std::uint64_t retired_ = 0;
  std::unique_ptr<std::byte, Free> workspace_;
  std::size_t workspace_bytes_ = 0;
};

/// Executors between calls. The process keeps them, so memory does not grow with communicators.
std::array<std::atomic<Executor*>, 8> idle_executors;

Executor* take_executor() {
  for (std::atomic<Executor*>& place : idle_executors) {
    if (Executor* executor = place.exchange(nullptr, std::memory_order_acquire)) {
      return executor;
    }
  }
  return new Executor;
}

void put_back(Executor* executor) {
  for (std::atomic<Executor*>& place : idle_executors) {
    executor = place.exchange(executor, std::memory_order_acq_rel);
    if (executor == nullptr) {
      return;
    }
  }
  delete executor;
}

std::size_t tray_bytes(const Run& run) {
  const Plan& plan = run.plan;
  const std::size_t cells = plan.posted_cells - (run.lends ? plan.lendable_cells : 0);
  return cells * run.cutting.cell_bytes + plan.posted_coded_cells * run.cutting.coded_cell_bytes +
         plan.posted_messages * cache_line_bytes;
}

/// The bytes of both of the program's buffers.
std::size_t footprint(const Call& call, const Schedule& schedule) {
  const auto total = [&](const UserBuffer& buffer, int cells) {
    const auto blocks = static_cast<std::size_t>(is_vector(call.collective) ? 1 : cells);
    return buffer.sizes != nullptr
               ? std::accumulate(buffer.sizes, buffer.sizes + blocks, std::size_t{0})
               : buffer.block_bytes * blocks;
  };
  return total(call.input, schedule.input_cells) + total(call.output, schedule.output_cells);
}

void run_plan(const Call& call, const Plan& plan, const Pace& pace, const Channel& channel) {
  Run run{call, plan, channel, Cutting{call, plan, pace.cell_bytes}};
  run.streams = !run.cutting.stages_output && !call.is_in_place &&
                footprint(call, plan.schedule) > channel.cache_bytes;
  run.window = std::min<std::size_t>(pace.window, run.cutting.segment_count);
  if (plan.has_neighbours) {
    run.lends = pace.lends;
    run.tray_count = std::min(Tray::count_for(channel.neighbours->size()),
                              std::max<std::size_t>(4, std::bit_ceil(pace.window)));
    run.tray_bytes = std::min(tray_bytes(run), sizeof(Arena::pool));
    run.window = std::min(run.window, run.tray_count);
  }
  // After a failure the executor is abandoned, not freed: transports may still point into it.
  Executor* executor = take_executor();
  executor->run(run);
  put_back(executor);
}

void count_call(const Channel& channel) {
  if (channel.neighbours != nullptr) {
    ++channel.neighbours->long_call;
  }
}

}  // namespace

void execute(const Call& call, const Plan& plan, const Pace& pace, const Channel& channel) {
  count_call(channel);
  run_plan(call, plan, pace, channel);
}

void execute_mixed(Call call, const Plan& plan, const Pace& pace, const Channel& channel,
                   std::span<std::size_t> sizes) {
  find_short_exchange(call.collective, channel.neighbours->size())(call, channel);
  count_call(channel);
  const std::size_t limit = short_block_bytes(call.collective, channel.neighbours->size());
  if (call.bytes <= limit) {
    return;
  }
  const auto drop_if_short = [&](std::size_t& bytes) { bytes = bytes <= limit ? 0 : bytes; };
  std::ranges::for_each(sizes, drop_if_short);
  drop_if_short(call.input.block_bytes);
  drop_if_short(call.output.block_bytes);
  run_plan(call, plan, pace, channel);
}

}  // namespace tutti
