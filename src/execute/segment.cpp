#include "execute/segment.hpp"

namespace tutti {
namespace {

const Slice& message_cells(const Step& step) {
  return is_outgoing(step.action) ? step.left : step.out;
}

}  // namespace

void Segment::start(const Run& run, std::uint64_t index, std::byte* workspace) {
  const Plan& plan = *run.plan;
  run_ = &run;
  cells_.open(*run.call, plan, run.cutting, index, workspace);
  constexpr int key_bits = 26;
  first_tag_ = run.header.tag + (index << key_bits);
  outbox_.call = run.channel->number;
  has_met_peer_ = false;
  unfinished_steps_ = plan.routes.size();
  awaited_count_ = plan.dependencies.awaited_count;
  ready_ = plan.first_steps;
  next_ready_ = 0;
  refilled_.resize(std::max(refilled_.size(), plan.routes.size()));
  if (transfers_.size() < plan.transfer_count) {
    transfers_ = std::vector<Transfer>(plan.transfer_count);
  }
}

bool Segment::advance() {
  const std::size_t steps_before = unfinished_steps_;
  std::erase_if(under_way_, [&](int index) { return poll(index); });
  while (next_ready_ < ready_.size()) {
    begin(ready_[next_ready_++]);
  }
  is_clear_ = run_->plan->posted_messages == 0 || memory().is_clear(outbox_);
  return unfinished_steps_ != steps_before;
}

bool Segment::is_unmatched(int index) const {
  const Plan::Route& route = route_of(index);
  return is_incoming(step_at(index).action) &&
         !(route.is_remote && transfers_[static_cast<std::size_t>(route.transfer)].is_matched);
}

void Segment::list_awaited(std::vector<Awaited>& awaited) const {
  for (const int index : under_way_) {
    const Step& step = step_at(index);
    awaited.push_back({step.peer, is_outgoing(step.action) ? Awaited::For::reader
                                  : is_unmatched(index)    ? Awaited::For::message
                                                           : Awaited::For::other});
  }
}

void Segment::cancel() {
  for (const int index : under_way_) {
    if (const Plan::Route& route = route_of(index); route.is_remote) {
      run_->channel->wire->cancel(transfers_[static_cast<std::size_t>(route.transfer)]);
    }
  }
  under_way_.clear();
}

bool Segment::has_begun() const {
  return has_met_peer_ ||
         !std::ranges::all_of(under_way_, [this](int index) { return is_unmatched(index); });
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
      cells_.transform(run_->plan->schedule.transforms[static_cast<std::size_t>(step.peer)]);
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
  } else if (route_of(index).is_remote) {
    begin_transfer(index, capacity);
  } else if (is_outgoing(step.action)) {
    post(index, capacity);
  } else if (!collect(index)) {
    under_way_.push_back(index);
  }
}

void Segment::finish(int index) {
  --unfinished_steps_;
  for (const int successor : run_->plan->dependencies.successors_of(index)) {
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
  if (!route.is_remote) {
    return collect(index);
  }
  Transfer& transfer = transfers_[static_cast<std::size_t>(route.transfer)];
  if (!Transport::test(transfer)) {
    return false;
  }
  has_met_peer_ = true;
  const Step& step = step_at(index);
  if (step.action == Action::receive && !cells_.is_one_run(step.out)) {
    cells_.unpack(step.out, transfer.data, streams(index));
  }
  finish(index);
  return true;
}

void Segment::begin_transfer(int index, std::size_t capacity) {
  const Step& step = step_at(index);
  const Slice& data = message_cells(step);
  const Plan::Route& route = route_of(index);
  Transfer& transfer = transfers_[static_cast<std::size_t>(route.transfer)];
  transfer.peer = run_->channel->reach->job_rank(step.peer);
  transfer.header = header_of(index);
  transfer.bytes = step.action == Action::send && data.buffer == Buffer::coded
                       ? coded_length(cells_.address(data))
                       : capacity;
  const bool is_packed = !cells_.is_one_run(data);
  transfer.data = is_packed ? cells_.packing_area(route.first_packing_cell) : cells_.address(data);
  if (step.action == Action::receive) {
    run_->channel->wire->receive(transfer);
  } else {
    if (is_packed) {
      cells_.pack(data, transfer.data);
    }
    run_->channel->wire->send(transfer);
  }
  if (!poll(index)) {
    under_way_.push_back(index);
  }
}

}  // namespace tutti
