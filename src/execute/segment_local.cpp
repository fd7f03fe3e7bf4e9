// A segment's messages to and from the ranks that share its memory.
#include <utility>

#include "execute/segment.hpp"

namespace tutti {

void Segment::post(int index, std::size_t capacity) {
  const Step& step = step_at(index);
  const std::span<const int> readers =
      step.action == Action::publish
          ? std::span{run_->plan->schedule.audiences[static_cast<std::size_t>(step.peer)]}
          : std::span{&step.peer, 1};
  const bool is_coded = step.left.buffer == Buffer::coded && capacity != 0;
  const Slice& data = step.left;
  const std::size_t bytes = is_coded ? coded_length(cells_.address(data)) : capacity;
  const auto reader_at = [&](std::size_t nth) {
    return run_->channel->reach->local_index(readers[nth]);
  };
  if (const std::optional<Payload> payload = stored(index, bytes, readers.size())) {
    for (std::size_t nth = 0; nth < readers.size(); ++nth) {
      memory().post(outbox_, reader_at(nth), header_of(index), *payload);
    }
  } else {
    const bool collects = run_->plan->collects;
    memory().send(outbox_, readers.size(), reader_at, header_of(index), bytes, collects,
                  [&](std::byte* room) {
                    if (!collects && data.count == 1) {
                      memory().one_way_stores().copy(room, cells_.address(data), bytes);
                    } else if (bytes != 0) {
                      cells_.pack(data, room);
                    }
                  });
  }
  has_met_peer_ = true;
  finish(index);
}

/// A message that needs no copying: it is in a crate already, or is lent.
std::optional<Payload> Segment::stored(int index, std::size_t bytes, std::size_t reader_count) {
  if (const auto crate = std::exchange(refilled_[static_cast<std::size_t>(index)], std::nullopt)) {
    return Payload{Carrier::crate, *crate, bytes};
  }
  return run_->lends && route_of(index).can_lend
             ? memory().lend(outbox_, header_of(index), cells_.address(step_at(index).left), bytes,
                             reader_count)
             : std::nullopt;
}

bool Segment::collect(int index) {
  const Message message =
      memory().find(run_->channel->reach->local_index(step_at(index).peer), header_of(index).tag);
  if (!message) {
    return false;
  }
  has_met_peer_ = true;
  bool is_refilled = false;
  if (message.carrier == Carrier::loan) {
    if (!borrow(index, message)) {
      return false;
    }
  } else if (message.carrier == Carrier::crate) {
    is_refilled = consume_crate(index, message.crate);
  } else {
    consume(index, message.data);
  }
  memory().release(message, is_refilled);
  return true;
}

/// False if the loan was refused, and so will come again.
bool Segment::borrow(int index, const Message& message) {
  const Step& step = step_at(index);
  const bool lands_in_place = step.action == Action::receive && cells_.is_one_run(step.out);
  if (!lands_in_place) {
    borrowed_.resize(std::max(borrowed_.size(), message.bytes));
  }
  if (!memory().read_loan(message, 0, message.bytes,
                          lands_in_place ? cells_.address(step.out) : borrowed_.data())) {
    return false;
  }
  if (lands_in_place) {
    finish_with_rider(index);
  } else {
    consume(index, borrowed_.data());
  }
  return true;
}

/// True if it has put a later segment's message into the crate.
bool Segment::consume_crate(int index, CrateNumber crate) {
  std::byte* message = memory().crates().address(crate);
  if (const int send = route_of(index).refill; send != Plan::no_step && !run_->lends) {
    // This object runs every `window`-th segment.
    const std::span next = cells_.later(step_at(send).left, run_->window);
    if (!next.empty() && next.size() <= Crate::capacity) {
      consume(index, message, {message, next.data(), next.size()});
      refilled_[static_cast<std::size_t>(send)] = crate;
      return true;
    }
  }
  consume(index, message);
  return false;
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
