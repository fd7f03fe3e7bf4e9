#include "transport/network/protocol.hpp"

#include <utility>

namespace tutti::network {
namespace {

/// Stands for the record that a receiver keeps of a message.
constexpr std::size_t price_of_a_header = 128;

void reset(Transfer& transfer) {
  transfer.is_matched = false;
  transfer.done.store(false, std::memory_order_relaxed);
  transfer.handle = 0;
}

/// Has a direct receive take the whole message aside, and land it from there.
void stage(Operation& receive, const Frame& message) {
  receive.frame = message;
  receive.allocate(message.carried_bytes());
}

}  // namespace

Protocol::Protocol(std::unique_ptr<Wire> wire, const Job& job)
    : channels_(std::move(wire), store_, job.own_rank, job.key),
      first_window_(std::clamp(shared_window_bytes / static_cast<std::uint32_t>(job.size),
                               narrowest_window_bytes, widest_window_bytes)),
      // For the peers that run dry, as a rank of a large job sends most of its bytes to a few.
      spare_credits_(shared_window_bytes / 2),
      // Only those who know the key can name a direct receive.
      next_label_(job.key) {}

Protocol::Peer& Protocol::peer_at(int rank) {
  const auto [place, is_new] = peers_.try_emplace(rank);
  if (is_new) {
    place->second.credits = place->second.window = first_window_;
  }
  return place->second;
}

void Protocol::greet(int rank) {
  unless_failed([&] { channels_.send(store_.make(rank, {.kind = Kind::greeting})); });
}

bool Protocol::have_greetings_passed(int to, int from) {
  return unless_failed([&] { return channels_.has_greeted(to) && channels_.is_greeted_by(from); });
}

void Protocol::stop_greeting(int rank) {
  unless_failed([&] { channels_.withdraw_greetings(rank); });
}

bool Protocol::progress() {
  return unless_failed([this] { return channels_.poll(*this); });
}

std::uint32_t Protocol::price_of(std::size_t bytes) const {
  return static_cast<std::uint32_t>(price_of_a_header +
                                    std::min(bytes, channels_.limits().eager_bytes));
}

bool Protocol::try_to_pay(Peer& peer, std::size_t bytes) {
  const std::uint32_t price = price_of(bytes);
  // A rank that only sends may not have looked for its credits. A wire can take one poll to report
  // finished sends, one to read the network, and one to report what it read.
  for (int polls = 0; polls < 3 && price > peer.credits; ++polls) {
    channels_.poll(*this);
  }
  if (price > peer.credits) {
    return false;
  }
  peer.credits -= price;
  return true;
}

Frame Protocol::with_credits(Peer& peer, Frame frame) {
  constexpr std::uint32_t field_mask = (1U << 24) - 1;
  static_assert(widest_window_bytes <= field_mask);
  frame.credits = std::exchange(peer.credits_owed, 0) & field_mask;
  return frame;
}

void Protocol::send(Transfer& transfer) {
  reset(transfer);
  unless_failed([&] { start_send(transfer); });
}

void Protocol::start_send(Transfer& transfer) {
  Peer& peer = peer_at(transfer.peer);
  const Wire::Limits& limits = channels_.limits();
  std::span data(transfer.data, transfer.bytes);
  Encoder::Staged encoding = data.size() <= limits.piece_bytes ? encoder_.encode(data) : nullptr;
  Frame frame{.header = transfer.header};
  frame.set_bytes(transfer.bytes, encoding ? data.size() : 0);
  const bool is_short = data.size() <= limits.eager_bytes;
  const bool is_eager = is_short && try_to_pay(peer, data.size());
  Operation& bytes =
      store_.make_for(transfer, is_eager ? with_credits(peer, frame) : Frame{}, data);
  bytes.encoding = std::move(encoding);
  if (is_eager) {
    channels_.send(bytes);
    return;
  }
  const bool is_offered = !is_short && data.size() <= limits.piece_bytes &&
                          bytes.number < limits.offer_labels && try_to_pay(peer, data.size());
  frame.kind = is_offered ? Kind::offer : Kind::request;
  frame.send_number = bytes.number;
  channels_.send(store_.make_for(transfer, with_credits(peer, frame)));
  if (is_offered) {
    bytes.tag = {.lane = Lane::offered, .label = bytes.number};
    channels_.send_direct(bytes);
  }
}

void Protocol::take_grant(const Frame& grant) {
  Operation& rest = store_.at(grant.send_number);
  if (grant.bytes > 0) {
    Operation& piece = store_.make_for(*rest.transfer, {}, rest.data.first(grant.bytes));
    rest.data = rest.data.subspan(grant.bytes);
    piece.encoding = std::move(rest.encoding);
    piece.tag = {.lane = Lane::granted, .label = grant.header.tag};
    channels_.send_direct(piece);
  }
  if (grant.kind == Kind::last_grant) {
    store_.finish(rest);
  }
}

void Protocol::receive(Transfer& transfer) {
  reset(transfer);
  unless_failed([&] {
    Peer& peer = peer_at(transfer.peer);
    Operation& receive = store_.make_for(transfer, {.header = transfer.header});
    const auto has_tag = [tag = transfer.header.tag](const Operation& message) {
      return message.frame.header.tag == tag;
    };
    if (Operation* message = peer.unexpected.take_if(has_tag)) {
      --unexpected_count_;
      match(peer, receive, message->frame, message->data);
      store_.finish(*message);
    } else {
      peer.receives.push(receive);
    }
  });
}

void Protocol::cancel(Transfer& receive) {
  unless_failed([&] {
    const auto is_it = [&receive](const Operation& one) { return one.transfer == &receive; };
    if (Operation* waiting = peer_at(receive.peer).receives.take_if(is_it)) {
      store_.withdraw(*waiting);
    }
  });
}

void Protocol::visit_unexpected(const std::function<void(int peer, const Header&)>& visit) {
  for (auto peer = peers_.begin(); unexpected_count_ > 0 && peer != peers_.end(); ++peer) {
    peer->second.unexpected.for_each(
        [&](const Operation& message) { visit(message.peer, message.frame.header); });
  }
}

void Protocol::match(Peer& peer, Operation& receive, const Frame& frame,
                     std::span<const std::byte> data) {
  Transfer& transfer = *receive.transfer;
  transfer.header = frame.header;
  transfer.bytes = std::min<std::size_t>(transfer.bytes, frame.bytes);
  transfer.is_matched = true;
  if (frame.kind == Kind::request) {
    if (frame.carried_bytes() <= channels_.limits().eager_bytes ||
        channels_.limits().offer_labels > 0) {
      widen_window(peer);
    }
    grant(peer, transfer, frame);
    store_.finish(receive);
    return;
  }
  if (frame.kind == Kind::eager) {
    land(frame, data, {transfer.data, transfer.bytes});
    store_.finish(receive);
  } else {
    receive.tag = {.lane = Lane::offered, .label = frame.send_number};
    receive.data = {transfer.data, transfer.bytes};
    // No wire may be left to cut a message.
    if (frame.encoded_bytes != 0 || frame.bytes > transfer.bytes) {
      stage(receive, frame);
    }
    channels_.receive_direct(receive);
  }
  peer.credits_owed += price_of(frame.carried_bytes());
  if (peer.credits_owed >= peer.window / 4) {
    channels_.send(store_.make(frame.source, with_credits(peer, {.kind = Kind::credit})));
  }
}

void Protocol::grant(Peer& peer, Transfer& transfer, const Frame& request) {
  std::span rest(transfer.data, transfer.bytes);
  do {
    const std::span piece = rest.first(std::min(rest.size(), channels_.limits().piece_bytes));
    rest = rest.subspan(piece.size());
    const Tag tag{.lane = Lane::granted, .label = next_label_++ & Tag::label_mask};
    const bool is_encoded = request.encoded_bytes != 0 && !piece.empty();
    Frame frame{.header = {.tag = tag.label},
                .send_number = request.send_number,
                .kind = rest.empty() ? Kind::last_grant : Kind::grant};
    frame.set_bytes(is_encoded ? request.carried_bytes() : piece.size());
    Operation& answer = store_.make_for(transfer, with_credits(peer, frame));
    if (piece.empty()) {
      channels_.send(answer);
    } else {
      Operation& receive = store_.make_for(transfer, {}, piece);
      receive.tag = tag;
      receive.grant = &answer;
      if (is_encoded) {
        stage(receive, request);
      }
      channels_.receive_direct(receive);
    }
  } while (!rest.empty());
}

void Protocol::widen_window(Peer& peer) {
  const std::uint32_t gift =
      std::min({widest_window_bytes - peer.window,
                peer.window + price_of(channels_.limits().eager_bytes), spare_credits_});
  spare_credits_ -= gift;
  peer.window += gift;
  peer.credits_owed += gift;
}

void Protocol::deliver(const Frame& frame, std::span<const std::byte> data) {
  Peer& peer = peer_at(frame.source);
  peer.credits += frame.credits;
  const auto has_tag = [&frame](const Operation& receive) {
    return receive.frame.header.tag == frame.header.tag;
  };
  switch (frame.kind) {
    case Kind::eager:
    case Kind::offer:
    case Kind::request:
      if (Operation* receive = peer.receives.take_if(has_tag)) {
        match(peer, *receive, frame, data);
      } else {
        peer.unexpected.push(store_.make_copy(frame, data));
        ++unexpected_count_;
      }
      break;
    case Kind::grant:
    case Kind::last_grant:
      take_grant(frame);
      break;
    case Kind::credit:
    case Kind::greeting:
      break;
  }
}

}  // namespace tutti::network
