#include "transport/fabric/courier.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace tutti::fabric {
namespace {

// Buffers are used in turn, so few and small ones stay in the cache.
constexpr std::size_t small_bytes = 1024;
constexpr std::size_t small_buffers = 32;
constexpr std::size_t large_buffers = 8;

// A peer that stays away must not hold all the operations that the wire allows.
constexpr std::size_t most_sends_per_peer = 16;
constexpr std::size_t most_receives = 1024;

}  // namespace

Courier::Courier(std::unique_ptr<Wire> wire, ParcelStore& store, int own_rank, int job_size)
    : wire_(std::move(wire)),
      store_(store),
      own_rank_(own_rank),
      lines_(static_cast<std::size_t>(job_size)) {
  const std::size_t receives = std::min(wire_->most_receives(), most_receives);
  const std::size_t direct_receives = receives - small_buffers - large_buffers;
  send_room_ = Wire::most_operations - receives;
  announced_room_ = direct_receives / 4;
  invited_room_ = direct_receives - announced_room_;
  fill_pool(Lane::small, small_buffers, small_bytes);
  fill_pool(Lane::large, large_buffers, eager_bytes);
  post_receives();
}

void Courier::fill_pool(Lane lane, std::size_t buffers, std::size_t bytes) {
  for (std::size_t index = 0; index < buffers; ++index) {
    Parcel& buffer = store_.make(0, {});
    buffer.role = Parcel::Role::pool_receive;
    buffer.lane = lane;
    buffer.allocate(bytes);
    unposted_buffers_.push(buffer);
  }
}

Courier::Line& Courier::line_to(int peer) {
  std::unique_ptr<Line>& line = lines_.at(static_cast<std::size_t>(peer));
  if (!line) {
    line = std::make_unique<Line>();
  }
  return *line;
}

void Courier::send(Parcel& parcel) {
  if (parcel.envelope.is_ordered()) {
    parcel.envelope.sequence = line_to(parcel.peer).next_sent++;
  }
  parcel.lane = parcel.data.size() <= small_bytes ? Lane::small : Lane::large;
  enqueue(parcel);
}

void Courier::send_direct(Parcel& parcel) {
  parcel.lane = Lane::direct;
  enqueue(parcel);
}

void Courier::enqueue(Parcel& parcel) {
  Line& line = line_to(parcel.peer);
  parcel.role = Parcel::Role::send;
  line.unsent.push(parcel);
  if (!line.is_blocked && !flush(line)) {
    line.is_blocked = true;
    blocked_.push_back(&line);
  }
}

bool Courier::flush(Line& line) {
  for (; !line.unsent.empty(); line.unsent.pop()) {
    Parcel& parcel = line.unsent.front();
    if (send_room_ == 0 || line.open_sends == most_sends_per_peer ||
        !wire_->send(line.address, parcel.data,
                     wire_tag(parcel.lane, own_rank_, parcel.envelope.label),
                     parcel.envelope.header(), parcel)) {
      return false;
    }
    --send_room_;
    ++line.open_sends;
  }
  return true;
}

void Courier::withdraw_greetings(int peer) {
  const auto is_greeting = [](const Parcel& parcel) {
    return parcel.envelope.kind == Kind::greeting;
  };
  while (Parcel* greeting = line_to(peer).unsent.take_if(is_greeting)) {
    store_.finish(*greeting);
  }
}

bool Courier::post_receive(Parcel& parcel) {
  return wire_->receive(parcel.data, wire_tag(parcel.lane, parcel.peer, parcel.envelope.label),
                        parcel.lane == Lane::direct ? 0 : all_but_lane, parcel);
}

bool Courier::try_receive_invited(Parcel& parcel) {
  parcel.role = Parcel::Role::invited_receive;
  parcel.lane = Lane::direct;
  if (invited_room_ == 0 || !post_receive(parcel)) {
    return false;
  }
  --invited_room_;
  return true;
}

void Courier::receive_announced(Parcel& parcel) {
  parcel.role = Parcel::Role::announced_receive;
  parcel.lane = Lane::direct;
  unposted_announced_.push(parcel);
}

void Courier::post_receives() {
  while (!unposted_buffers_.empty() && post_receive(unposted_buffers_.front())) {
    unposted_buffers_.pop();
  }
  while (!unposted_announced_.empty() && announced_room_ > 0 &&
         post_receive(unposted_announced_.front())) {
    unposted_announced_.pop();
    --announced_room_;
  }
}

void Courier::poll(Recipient& recipient) {
  for (const Wire::Completion& completion : wire_->poll()) {
    complete(completion, recipient);
  }
  post_receives();
  std::erase_if(blocked_, [this](Line* line) {
    line->is_blocked = !flush(*line);
    return !line->is_blocked;
  });
}

void Courier::complete(const Wire::Completion& completion, Recipient& recipient) {
  Parcel& parcel = *static_cast<Parcel*>(completion.context);
  const bool is_pool = parcel.role == Parcel::Role::pool_receive;
  const bool is_send = parcel.role == Parcel::Role::send;
  const bool is_greeting = is_send && parcel.envelope.kind == Kind::greeting;
  if (completion.error != nullptr && !is_greeting) {
    throw std::runtime_error(fmt::format(
        "libfabric failed to {} {}: {}", is_send ? "send to" : "receive from",
        is_pool ? std::string("a peer") : fmt::format("rank {}", parcel.peer), completion.error));
  }
  if (is_pool) {
    deliver_in_order(source_of(completion.tag), Envelope::from(completion.tag, completion.header),
                     parcel.data.first(completion.bytes), recipient);
    unposted_buffers_.push(parcel);
    return;
  }
  if (is_send) {
    Line& line = line_to(parcel.peer);
    line.has_greeted |= is_greeting && completion.error == nullptr;
    --line.open_sends;
    ++send_room_;
  } else {
    ++(parcel.role == Parcel::Role::invited_receive ? invited_room_ : announced_room_);
  }
  store_.finish(parcel);
}

void Courier::deliver_in_order(int peer, const Envelope& envelope, std::span<const std::byte> data,
                               Recipient& recipient) {
  Line& line = line_to(peer);
  if (!envelope.is_ordered()) {
    line.is_greeted |= envelope.kind == Kind::greeting;
    recipient.deliver(peer, envelope, data);
    return;
  }
  if (envelope.sequence != line.next_delivered) {
    line.overtakers.push(store_.make_copy(peer, envelope, data));
    return;
  }
  ++line.next_delivered;
  recipient.deliver(peer, envelope, data);
  const auto is_next = [&line](const Parcel& parcel) {
    return parcel.envelope.sequence == line.next_delivered;
  };
  while (Parcel* parcel = line.overtakers.take_if(is_next)) {
    ++line.next_delivered;
    recipient.deliver(peer, parcel->envelope, parcel->data);
    store_.finish(*parcel);
  }
}

}  // namespace tutti::fabric
