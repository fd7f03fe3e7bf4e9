#include "execute/schedule_task.hpp"

#include <new>
#include <numeric>

namespace tutti {
namespace {

/// How many segments a sender that waits for nobody gets ahead of its readers.
constexpr std::size_t segments_ahead = 4;

std::size_t pool_bytes_of(const Run& run) {
  const Plan& plan = *run.plan;
  const std::size_t cells = plan.posted_cells - (run.lends ? plan.lendable_cells : 0);
  return cells * run.cutting.cell_bytes + plan.posted_coded_cells * run.cutting.coded_cell_bytes +
         plan.posted_messages * Pool::unit_bytes;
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

}  // namespace

void ScheduleTask::start(const Call& call, const Plan& plan, const Pace& pace,
                         const Channel& channel) {
  run_ = {&call, &plan, &channel, Cutting{call, plan, pace}, channel.header_for(call.bytes)};
  run_.lends = pace.lends && channel.memory != nullptr && channel.memory->can_lend();
  run_.streams = !run_.cutting.stages_output && !call.is_in_place &&
                 footprint(call, plan.schedule) > channel.cache_bytes;
  run_.window = std::min<std::size_t>(pace.window, run_.cutting.segment_count);
  pool_bytes_ = pool_bytes_of(run_);
  // Ranks need not agree on the window: each of them always runs its oldest segment.
  while (run_.window > 1 && run_.window * pool_bytes_ > Pool::largest_budget) {
    --run_.window;
  }
  budget_ = Pool::largest_budget - (run_.window - 1) * pool_bytes_;
  if (call.bytes > short_message_bytes && !channel.is_oversubscribed) {
    budget_ = std::min(budget_, std::max(segments_ahead, run_.window) * pool_bytes_);
  }
  reserve(run_.window * run_.cutting.workspace_bytes);
  started_ = retired_ = 0;
  is_done_ = false;
}

bool ScheduleTask::progress() {
  // A new segment's sends go out before older ones' messages are taken in, so peers never starve.
  const bool has_started = start_segment();
  const bool has_moved = advance_all();
  is_done_ = retired_ == run_.cutting.segment_count;
  return has_started || has_moved;
}

bool ScheduleTask::start_segment() {
  const Channel& channel = *run_.channel;
  if (started_ == run_.cutting.segment_count || started_ - retired_ == run_.window ||
      (pool_bytes_ != 0 && !channel.memory->pool().admits(channel.number, pool_bytes_, budget_))) {
    return false;
  }
  const std::size_t place = place_of(started_);
  segments_[place].start(run_, started_++, workspace_.get() + place * run_.cutting.workspace_bytes);
  segments_[place].advance();
  return true;
}

bool ScheduleTask::advance_all() {
  bool has_moved = false;
  for (std::uint64_t index = retired_; index < started_; ++index) {
    Segment& segment = segments_[place_of(index)];
    has_moved = segment.advance() || has_moved;
    if (index == retired_ && segment.is_finished()) {
      segment.retire();
      ++retired_;
      return true;
    }
  }
  return has_moved;
}

void ScheduleTask::list_awaited(std::vector<Awaited>& awaited) const {
  const std::size_t before = awaited.size();
  for (std::uint64_t index = retired_; index < started_; ++index) {
    segments_[place_of(index)].list_awaited(awaited);
  }
  if (awaited.size() == before) {
    list_local_ranks(*run_.channel->reach, awaited);
  }
}

void ScheduleTask::cancel() {
  for (std::uint64_t index = retired_; index < started_; ++index) {
    segments_[place_of(index)].cancel();
  }
}

bool ScheduleTask::has_begun() const {
  bool has_begun = retired_ != 0;
  for (std::uint64_t index = retired_; index < started_; ++index) {
    has_begun = has_begun || segments_[place_of(index)].has_begun();
  }
  return has_begun;
}

void ScheduleTask::reserve(std::size_t bytes) {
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

}  // namespace tutti
