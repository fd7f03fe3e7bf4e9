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
      cells_.copy(step, copier_for(index));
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
    finish(index);  // Both ends know that these cells are empty.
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
    cells_.unpack(step.out, transfer.data, copier_for(index));
  }
  finish(index);
  return true;
}

void Segment::post(int index, std::size_t capacity) {
  const Step& step = step_at(index);
  const Plan::Route& route = route_of(index);
  const std::span<const int> readers =
      step.action == Action::publish
          ? std::span{run_->plan.schedule.audiences[static_cast<std::size_t>(step.peer)]}
          : std::span{&step.peer, 1};
  tray_.prepare_to_post(route.key);
  const std::uint32_t location =
      tray_.is_full() ? Tray::by_host : store(index, capacity, readers.size());
  tray_.post(route.key, location, readers.size());
  if (location == Tray::by_host) {
    for (const int reader : readers) {
      begin_detour(index, reader, capacity);
    }
  }
  finish(index);
}

/// Puts a message where its readers can get it, and returns its location.
std::uint32_t Segment::store(int index, std::size_t capacity, std::size_t reader_count) {
  const Slice& data = step_at(index).left;
  const bool lends = run_->lends && route_of(index).can_lend;
  // A rank that gets no crate in return would only run out of them.
  if (!lends && reader_count == 1 && run_->plan.collects && capacity != 0 &&
      capacity <= Crate::capacity) {
    CrateStock& crates = run_->channel.neighbours->memory().crates();
    if (const std::optional<CrateNumber> crate = crates.take()) {
      cells_.pack(data, crates.address(*crate));
      return *crate | Tray::is_crate;
    }
  }
  std::byte* room = tray_.reserve(lends ? sizeof(void*) : capacity);
  if (room == nullptr) {
    return Tray::by_host;
  }
  if (!lends) {
    cells_.pack(data, room);
    return tray_.location_of(room);
  }
  const std::byte* address = cells_.address(data);
  std::memcpy(room, &address, sizeof address);
  has_lent_ = true;
  return tray_.location_of(room) | Tray::is_address;
}

/// True once the step needs no more polling here.
bool Segment::collect(int index) {
  const Plan::Route& route = route_of(index);
  const std::optional<std::uint32_t> location = tray_.find(route.neighbour, route.key);
  if (!location) {
    return false;
  }
  tray_.prepare_to_count(route.neighbour);
  const std::byte* pool = (*run_->channel.neighbours)[route.neighbour].pool;
  if (*location == Tray::by_host) {
    begin_detour(index, step_at(index).peer, capacity_of(step_at(index).out));
  } else if ((*location & Tray::is_address) != 0) {
    const std::byte* address = nullptr;
    std::memcpy(&address, pool + (*location & ~Tray::is_address), sizeof address);
    borrow(index, address);
  } else if ((*location & Tray::is_crate) != 0) {
    CrateStock& crates = run_->channel.neighbours->memory().crates();
    consume(index, crates.address(*location & ~Tray::is_crate));
    crates.keep(*location & ~Tray::is_crate);
  } else {
    consume(index, pool + *location);
  }
  tray_.count_as_read(route.neighbour);
  return true;
}

void Segment::borrow(int index, const std::byte* address) {
  const Step& step = step_at(index);
  const Neighbourhood& neighbours = *run_->channel.neighbours;
  const int lender = neighbours[route_of(index).neighbour].job_rank;
  const std::size_t bytes = cells_.length(step.out);
  if (step.action == Action::receive) {
    neighbours.memory().read_from(lender, address, cells_.address(step.out), bytes);
    return finish(index);
  }
  borrowed_.resize(std::max(borrowed_.size(), bytes));
  neighbours.memory().read_from(lender, address, borrowed_.data(), bytes);
  consume(index, borrowed_.data());
}

void Segment::consume(int index, const std::byte* message) {
  const Step& step = step_at(index);
  if (step.action == Action::receive) {
    cells_.unpack(step.out, message, copier_for(index));
  } else {
    cells_.reduce(step, message);
  }
  finish(index);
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
