#include "execute/segment.hpp"

namespace tutti {
namespace {

const Slice& message_cells(const Step& step) {
  return is_outgoing(step.action) ? step.left : step.out;
}

}  // namespace

bool Segment::start(const Run& run, std::uint64_t index, std::byte* workspace,
                    bool follows_unfinished) {
  const Plan& plan = run.plan;
  if (plan.has_neighbours) {
    tray_.assign(*run.channel.neighbours, index, run.tray_count);
    if (plan.posted_messages != 0 && !tray_.open(run.tray_bytes, follows_unfinished)) {
      return false;
    }
  }
  run_ = &run;
  cells_.open(run.call, plan, run.cutting, index, workspace);
  window_tag_ = static_cast<std::uint32_t>(index % (1U << Channel::window_bits)) << Plan::tag_bits;
  has_lent_ = false;
  unfinished_steps_ = plan.routes.size();
  awaited_count_ = plan.dependencies.awaited_count;
  ready_ = plan.first_steps;
  next_ready_ = 0;
  refilled_.resize(std::max(refilled_.size(), plan.routes.size()));
  if (transfers_.size() < plan.transfer_count) {
    transfers_ = std::vector<Transfer>(plan.transfer_count);
  }
  return true;
}

bool Segment::advance() {
  const std::size_t steps_before = unfinished_steps_;
  std::erase_if(under_way_, [&](int index) { return poll(index); });
  const bool detour_ended = !detours_.empty() && poll_detours();
  while (next_ready_ < ready_.size()) {
    begin(ready_[next_ready_++]);
  }
  return detour_ended || unfinished_steps_ != steps_before;
}

void Segment::retire() {
  cells_.close();
  if (run_->plan.posted_messages != 0) {
    tray_.close();
  }
}

void Segment::list_awaited(std::vector<int>& ranks) const {
  for (const int index : under_way_) {
    ranks.push_back(run_->channel.reach->job_rank[static_cast<std::size_t>(step_at(index).peer)]);
  }
  for (const Detour& detour : detours_) {
    ranks.push_back(detour.transfer.peer);
  }
}

void Segment::begin(int index) {
  const Step& step = step_at(index);
  switch (step.action) {
    case Action::copy:
      cells_.copy(step, streams(index));
      break;
    case Action::reduce:
      cells_.reduce(step, nullptr);
      break;
    case Action::transform:
      cells_.transform(run_->plan.schedule.transforms[static_cast<std::size_t>(step.peer)]);
      break;
    case Action::fence:
      break;
    default:
      return begin_message(index);
  }
  finish(index);
}

std::size_t Segment::capacity_of(const Slice& data) const {
  const std::size_t bytes = cells_.total_length(data);
  return data.buffer == Buffer::coded && bytes != 0 ? run_->cutting.coded_cell_bytes : bytes;
}

void Segment::begin_message(int index) {
  const Step& step = step_at(index);
  const std::size_t capacity = capacity_of(message_cells(step));
  if (capacity == 0 && message_cells(step).count != 0) {
    finish_with_rider(index);  // Both ends know that these cells are empty.
  } else if (route_of(index).neighbour == Reach::remote) {
    begin_transfer(index, capacity);
  } else if (is_outgoing(step.action)) {
    post(index, capacity);
  } else if (!collect(index)) {
    under_way_.push_back(index);
  }
}

void Segment::finish(int index) {
  --unfinished_steps_;
  for (const int successor : run_->plan.dependencies.successors_of(index)) {
    if (--awaited_count_[static_cast<std::size_t>(successor)] == 0) {
      ready_.push_back(successor);
    }
  }
}

void Segment::finish_with_rider(int index) {
  if (const int rider = route_of(index).rider; rider != Plan::no_step) {
    ready_.push_back(rider);
  }
  finish(index);
}

bool Segment::poll(int index) {
  const Plan::Route& route = route_of(index);
  if (route.neighbour != Reach::remote) {
    return collect(index);
  }
  Transfer& transfer = transfers_[static_cast<std::size_t>(route.transfer)];
  if (!run_->channel.wire->test(transfer)) {
    return false;
  }
  const Step& step = step_at(index);
  if (step.action == Action::receive && !cells_.is_one_run(step.out)) {
    cells_.unpack(step.out, transfer.data, streams(index));
  }
  finish(index);
  return true;
}

void Segment::address_transfer(Transfer& transfer, int index, int rank,
                               std::size_t capacity) const {
  const Channel& channel = run_->channel;
  const Step& step = step_at(index);
  const bool is_sent = is_outgoing(step.action);
  const int receiver = is_sent ? rank : channel.reach->own_rank;
  transfer.peer = channel.reach->job_rank[static_cast<std::size_t>(rank)];
  transfer.tag = channel.contexts[static_cast<std::size_t>(receiver)] << Channel::context_shift |
                 window_tag_ | route_of(index).tag;
  transfer.capacity = capacity;
  transfer.bytes = is_sent && step.left.buffer == Buffer::coded
                       ? coded_length(cells_.address(step.left))
                       : capacity;
  transfer.done.store(false, std::memory_order_relaxed);
}

void Segment::begin_transfer(int index, std::size_t capacity) {
  const Step& step = step_at(index);
  const Slice& data = message_cells(step);
  const Plan::Route& route = route_of(index);
  Transfer& transfer = transfers_[static_cast<std::size_t>(route.transfer)];
  address_transfer(transfer, index, step.peer, capacity);
  const bool is_packed = !cells_.is_one_run(data);
  transfer.data = is_packed ? cells_.packing_area(route.first_packing_cell) : cells_.address(data);
  if (step.action == Action::receive) {
    run_->channel.wire->receive(transfer);
  } else {
    if (is_packed) {
      cells_.pack(data, transfer.data);
    }
    run_->channel.wire->send(transfer);
  }
  if (!poll(index)) {
    under_way_.push_back(index);
  }
}

void Segment::begin_detour(int index, int rank, std::size_t capacity) {
  Detour& detour = detours_.emplace_back();
  detour.message.resize(capacity);
  detour.transfer.data = detour.message.data();
  address_transfer(detour.transfer, index, rank, capacity);
  if (const Step& step = step_at(index); is_outgoing(step.action)) {
    // The copy keeps the promise that sends to neighbours are buffered.
    cells_.pack(step.left, detour.message.data());
    run_->channel.host->send(detour.transfer);
  } else {
    detour.step = index;
    run_->channel.host->receive(detour.transfer);
  }
}

bool Segment::poll_detours() {
  run_->channel.host->progress();
  return 0 != detours_.remove_if([&](Detour& detour) {
    const bool is_done = run_->channel.host->test(detour.transfer);
    if (is_done && detour.step != Detour::outgoing) {
      consume(detour.step, detour.message.data());
    }
    return is_done;
  });
}

}  // namespace tutti
