#include "transport/network/channels.hpp"

#include <fmt/format.h>

#include <cstring>
#include <stdexcept>
#include <utility>

namespace tutti::network {
namespace {

// Buffers are used in turn, so few and small ones stay in the cache.
constexpr std::size_t small_bytes = 1024;

// A peer that stays away must not hold all the operations that the wire allows.
constexpr std::uint32_t most_sends_per_peer = 16;
constexpr std::uint32_t most_receives_per_peer = 16;
constexpr std::size_t most_receives = 1024;

std::span<const std::byte> bytes_of(const Frame& frame) {
  return std::as_bytes(std::span(&frame, 1));
}

}  // namespace

Channels::Channels(std::unique_ptr<Wire> wire, OperationStore& store, int own_rank,
                   std::uint64_t job_key)
    : wire_(std::move(wire)),
      limits_(wire_->limits()),
      store_(store),
      own_rank_(own_rank),
      job_key_(job_key),
      send_room_(Wire::most_operations - most_receives),
      receive_room_(std::min(limits_.most_receives, most_receives) - limits_.small_buffers -
                    limits_.large_buffers) {
  add_standing_receives(Lane::small, limits_.small_buffers, small_bytes);
  add_standing_receives(Lane::large, limits_.large_buffers, limits_.eager_bytes);
  post_standing_receives();
}

void Channels::add_standing_receives(Lane lane, std::size_t count, std::size_t data_bytes) {
  for (std::size_t index = 0; index < count; ++index) {
    Operation& receive = store_.make(0);
    receive.tag = {.lane = lane};
    receive.data = receive.allocate(sizeof(Frame) + data_bytes);
    unposted_standing_.push(receive);
  }
}

void Channels::post_standing_receives() {
  for (; !unposted_standing_.empty(); unposted_standing_.pop()) {
    if (Operation& receive = unposted_standing_.front();
        !wire_->receive(receive.peer, receive.tag, receive.data, receive)) {
      return;
    }
  }
}

void Channels::enqueue_frame(Channel& channel, Operation& operation) {
  operation.is_send = true;
  operation.tag = {.lane = operation.data.size() <= small_bytes ? Lane::small : Lane::large};
  operation.frame.job_key = job_key_;
  operation.frame.source = own_rank_;
  if (operation.frame.is_ordered()) {
    operation.frame.sequence = channel.next_sent++;
  }
  channel.unsent.push(operation);
}

void Channels::send(Operation& operation) {
  Channel& channel = channels_[operation.peer];
  enqueue_frame(channel, operation);
  start(channel);
}

void Channels::send_direct(Operation& operation) {
  operation.is_send = true;
  if (operation.tag.lane != Lane::offered) {
    Channel& channel = channels_[operation.peer];
    channel.unsent.push(operation);
    start(channel);
  } else if (!wire_->send(operation.peer, operation.tag, operation.data, {}, operation)) {
    // An offer stays open until its receive comes, so it may not take a place that others wait for.
    throw std::logic_error("the wire refused an offered message");
  }
}

void Channels::receive_direct(Operation& operation) {
  operation.is_send = false;
  Channel& channel = channels_[operation.peer];
  channel.unposted.push(operation);
  start(channel);
}

void Channels::start(Channel& channel) {
  if (!channel.is_blocked && !flush(channel)) {
    channel.is_blocked = true;
    blocked_.push_back(&channel);
  }
}

bool Channels::flush(Channel& channel) {
  while (!channel.unposted.empty() && try_receive(channel, channel.unposted.front())) {
    channel.unposted.pop();
  }
  while (!channel.unsent.empty() && try_send(channel, channel.unsent.front())) {
    channel.unsent.pop();
  }
  return channel.unposted.empty() && channel.unsent.empty();
}

bool Channels::try_send(Channel& channel, Operation& operation) {
  if (send_room_ == 0 || channel.open_sends == most_sends_per_peer) {
    return false;
  }
  std::span<const std::byte> head = bytes_of(operation.frame);
  std::span<const std::byte> body = operation.data;
  if (!operation.tag.is_standing()) {
    head = std::exchange(body, {});
  } else if (!body.empty() && !limits_.can_gather) {
    const std::size_t bytes = head.size() + body.size();
    if (!operation.storage) {
      std::byte* const copy = operation.allocate(bytes).data();
      std::copy_n(body.data(), body.size(), std::copy_n(head.data(), head.size(), copy));
    }
    head = {operation.storage.get(), bytes};
    body = {};
  }
  if (!wire_->send(operation.peer, operation.tag, head, body, operation)) {
    return false;
  }
  --send_room_;
  ++channel.open_sends;
  return true;
}

bool Channels::try_receive(Channel& channel, Operation& operation) {
  const std::span buffer = operation.storage
                               ? std::span(operation.storage.get(), operation.frame.carried_bytes())
                               : operation.data;
  if (receive_room_ == 0 || channel.open_receives == most_receives_per_peer ||
      !wire_->receive(operation.peer, operation.tag, buffer, operation)) {
    return false;
  }
  --receive_room_;
  ++channel.open_receives;
  if (operation.grant != nullptr) {
    enqueue_frame(channel, *operation.grant);
  }
  return true;
}

void Channels::withdraw_greetings(int peer) {
  const auto is_greeting = [](const Operation& operation) {
    return operation.frame.kind == Kind::greeting;
  };
  while (Operation* greeting = channels_[peer].unsent.take_if(is_greeting)) {
    store_.finish(*greeting);
  }
}

bool Channels::poll(Recipient& recipient) {
  // Not at the end of the last poll, where it would have delayed the message that emptied them.
  post_standing_receives();
  const std::span completions = wire_->poll();
  for (const Wire::Completion& completion : completions) {
    complete(completion, recipient);
  }
  std::erase_if(blocked_, [this](Channel* channel) {
    channel->is_blocked = !flush(*channel);
    return !channel->is_blocked;
  });
  return !completions.empty();
}

void Channels::complete(const Wire::Completion& completion, Recipient& recipient) {
  Operation& operation = *static_cast<Operation*>(completion.context);
  const bool is_standing = !operation.is_send && operation.tag.is_standing();
  const bool is_greeting = operation.frame.kind == Kind::greeting;
  if (completion.error != nullptr && !is_greeting) {
    throw std::runtime_error(fmt::format(
        "the network failed to {} {}: {}", operation.is_send ? "send to" : "receive from",
        is_standing ? std::string("a peer") : fmt::format("rank {}", operation.peer),
        completion.error));
  }
  if (is_standing) {
    take_in(operation.data.first(completion.bytes), recipient);
    unposted_standing_.push(operation);
    return;
  }
  Channel& channel = channels_[operation.peer];
  if (!operation.is_send) {
    --channel.open_receives;
    ++receive_room_;
    if (operation.storage) {
      land(operation.frame, {operation.storage.get(), operation.frame.carried_bytes()},
           operation.data);
    }
  } else if (operation.tag.lane != Lane::offered) {
    channel.has_greeted |= is_greeting && completion.error == nullptr;
    --channel.open_sends;
    ++send_room_;
  }
  store_.finish(operation);
}

void Channels::take_in(std::span<const std::byte> message, Recipient& recipient) {
  Frame frame;
  if (message.size() < sizeof frame) {
    return;
  }
  std::memcpy(&frame, message.data(), sizeof frame);
  if (frame.job_key != job_key_) {
    return;
  }
  const std::span data = message.subspan(sizeof frame);
  Channel& channel = channels_[frame.source];
  if (!frame.is_ordered()) {
    channel.is_greeted |= frame.kind == Kind::greeting;
    recipient.deliver(frame, data);
    return;
  }
  if (frame.sequence != channel.next_delivered) {
    channel.overtakers.push(store_.make_copy(frame, data));
    return;
  }
  ++channel.next_delivered;
  recipient.deliver(frame, data);
  const auto is_next = [&channel](const Operation& overtaker) {
    return overtaker.frame.sequence == channel.next_delivered;
  };
  while (Operation* overtaker = channel.overtakers.take_if(is_next)) {
    ++channel.next_delivered;
    recipient.deliver(overtaker->frame, overtaker->data);
    store_.finish(*overtaker);
  }
}

}  // namespace tutti::network
