// A segment's messages to and from the ranks that share its memory.
#include <utility>

#include "common/ticks.hpp"
#include "execute/segment.hpp"

namespace tutti {

void Segment::post(int index, std::size_t capacity) {
  const Step& step = step_at(index);
  const Plan::Route& route = route_of(index);
  const std::span<const int> readers =
      step.action == Action::publish
          ? std::span{run_->plan.schedule.audiences[static_cast<std::size_t>(step.peer)]}
          : std::span{&step.peer, 1};
  tray_.prepare_to_post(route.key);
  std::optional<CrateNumber>& refilled = refilled_[static_cast<std::size_t>(index)];
  if (refilled && tray_.is_full()) {
    crates().keep(*std::exchange(refilled, std::nullopt));
  }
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
  if (const auto crate = std::exchange(refilled_[static_cast<std::size_t>(index)], std::nullopt)) {
    return *crate | Tray::is_crate;
  }
  const bool lends = run_->lends && route_of(index).can_lend;
  // A rank that gets no crate in return would only run out of them.
  if (!lends && reader_count == 1 && run_->plan.collects && capacity != 0 &&
      capacity <= Crate::capacity) {
    if (const std::optional<CrateNumber> crate = crates().take()) {
      cells_.pack(data, crates().address(*crate));
      return *crate | Tray::is_crate;
    }
  }
  std::byte* room = tray_.reserve(lends ? sizeof(void*) : capacity);
  if (room == nullptr) {
    return Tray::by_host;
  }
  if (!lends) {
    fill(data, room, capacity);
    return tray_.location_of(room);
  }
  const std::byte* address = cells_.address(data);
  std::memcpy(room, &address, sizeof address);
  has_lent_ = true;
  return tray_.location_of(room) | Tray::is_address;
}

void Segment::fill(const Slice& data, std::byte* room, std::size_t capacity) const {
  if (run_->plan.collects || capacity < StoreGauge::least_bytes || data.count != 1 ||
      data.buffer == Buffer::coded) {
    return cells_.pack(data, room);
  }
  StoreGauge& gauge = run_->channel.neighbours->one_way_stores;
  const std::uint64_t start = ticks();
  copy_long(room, cells_.address(data), capacity, gauge.streams());
  gauge.record(ticks() - start, capacity);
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
    consume_crate(index, *location & ~Tray::is_crate);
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
    return finish_with_rider(index);
  }
  borrowed_.resize(std::max(borrowed_.size(), bytes));
  neighbours.memory().read_from(lender, address, borrowed_.data(), bytes);
  consume(index, borrowed_.data());
}

void Segment::consume_crate(int index, CrateNumber crate) {
  std::byte* message = crates().address(crate);
  if (const int send = route_of(index).refill; send != Plan::no_step && !run_->lends) {
    // This object runs every `window`-th segment.
    const std::span next = cells_.later(step_at(send).left, run_->window);
    if (!next.empty() && next.size() <= Crate::capacity) {
      consume(index, message, {message, next.data(), next.size()});
      refilled_[static_cast<std::size_t>(send)] = crate;
      return;
    }
  }
  consume(index, message);
  crates().keep(crate);
}

void Segment::consume(int index, const std::byte* message, const Move& refill) {
  const Step& step = step_at(index);
  const int rider = route_of(index).rider;
  if (step.action == Action::receive_reduce) {
    cells_.reduce(step, message, refill);
  } else if (refill.bytes == 0 &&
             (rider == Plan::no_step || cells_.length(step.out) < long_copy_bytes)) {
    cells_.unpack(step.out, message, streams(index));
  } else {
    copy_braided({.arrival = {cells_.address(step.out), message, cells_.length(step.out)},
                  .local = rider != Plan::no_step ? cells_.move_of(step_at(rider)) : Move{},
                  .refill = refill,
                  .streams = streams(index)});
    if (rider != Plan::no_step) {
      finish(rider);
    }
    return finish(index);
  }
  finish_with_rider(index);
}

}  // namespace tutti
