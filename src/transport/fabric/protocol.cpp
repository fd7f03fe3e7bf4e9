#include "transport/fabric/protocol.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "common/numbers.hpp"

namespace tutti::fabric {
namespace {

constexpr std::size_t credit_bytes = 1024;
constexpr std::uint32_t narrowest_window = 4;
constexpr std::uint32_t widest_window = Protocol::most_early_bytes_per_peer / credit_bytes;
static_assert(widest_window <= most_credits);

// One half is shared out evenly. The other goes to the peers that run dry, as a rank of a large job
// sends most of its bytes to a few.
constexpr std::uint32_t half_of_all_credits = Protocol::most_early_bytes / credit_bytes / 2;

std::uint32_t price_of(std::size_t bytes) {
  return static_cast<std::uint32_t>(1 + bytes / credit_bytes);
}

bool is_short(const Transfer& transfer) { return transfer.capacity <= Courier::eager_bytes; }

Parcel& expected(Parcel* parcel, int rank) {
  if (parcel == nullptr) {
    throw std::runtime_error(fmt::format("rank {} answered a message that was never sent", rank));
  }
  return *parcel;
}

}  // namespace

Protocol::Protocol(std::unique_ptr<Wire> wire, int own_rank, int job_size, bool is_threaded)
    : courier_(std::move(wire), store_, own_rank, job_size),
      peers_(static_cast<std::size_t>(job_size)),
      first_window_(std::clamp(half_of_all_credits / static_cast<std::uint32_t>(job_size),
                               narrowest_window, widest_window)),
      spare_credits_(half_of_all_credits),
      is_threaded_(is_threaded) {}

Protocol::Peer& Protocol::peer_at(int rank) {
  std::unique_ptr<Peer>& peer = peers_.at(static_cast<std::size_t>(rank));
  if (!peer) {
    peer = std::make_unique<Peer>(Peer{.credits = first_window_, .window = first_window_});
  }
  return *peer;
}

void Protocol::add_peer(int rank, Wire::Address address, std::size_t most_bytes) {
  exclusively([&] {
    courier_.set_address(rank, address);
    peer_at(rank).piece_bytes = most_bytes;
  });
}

void Protocol::greet(int rank) {
  exclusively([&] { courier_.send(store_.make(rank, {.kind = Kind::greeting})); });
}

bool Protocol::have_greetings_passed(int to, int from) {
  return exclusively([&] { return courier_.has_greeted(to) && courier_.is_greeted_by(from); });
}

void Protocol::stop_greeting(int rank) {
  exclusively([&] { courier_.withdraw_greetings(rank); });
}

void Protocol::progress() {
  std::unique_lock lock(mutex_, std::defer_lock);
  // A thread that polls would otherwise starve one that has a message to start.
  if (is_threaded_ && (waiting_threads_.load(std::memory_order_relaxed) > 0 || !lock.try_lock())) {
    return;
  }
  unless_failed([this] { courier_.poll(*this); });
}

/// Both ends cut the capacity alike, so the pieces past a message's end travel empty.
template <typename Start>
void Protocol::start_pieces(Transfer& transfer, std::size_t bytes, Start start) {
  exclusively([&] {
    const std::size_t piece_bytes = peer_at(transfer.peer).piece_bytes;
    const std::size_t pieces =
        transfer.capacity <= piece_bytes ? 1 : divide_rounding_up(transfer.capacity, piece_bytes);
    transfer.done.store(false, std::memory_order_relaxed);
    transfer.handle = pieces;
    std::span rest(transfer.data, bytes);
    for (std::size_t piece = 0; piece < pieces; ++piece) {
      Parcel& parcel = store_.make(transfer.peer, {.label = transfer.tag});
      parcel.transfer = &transfer;
      parcel.data = rest.first(std::min(rest.size(), piece_bytes));
      rest = rest.subspan(parcel.data.size());
      start(parcel);
    }
  });
}

void Protocol::send(Transfer& transfer) {
  start_pieces(transfer, transfer.bytes, [this](Parcel& parcel) {
    is_short(*parcel.transfer) ? send_short(parcel) : send_long(parcel);
  });
}

void Protocol::receive(Transfer& transfer) {
  start_pieces(transfer, transfer.capacity, [this](Parcel& parcel) {
    is_short(*parcel.transfer) ? receive_short(parcel) : grant(parcel, Kind::long_grant);
  });
}

void Protocol::post(Parcel& parcel) {
  parcel.envelope.credits = std::exchange(peer_at(parcel.peer).credits_owed, 0);
  courier_.send(parcel);
}

void Protocol::send_short(Parcel& parcel) {
  Peer& peer = peer_at(parcel.peer);
  if (const std::uint32_t price = price_of(parcel.data.size()); price <= peer.credits) {
    peer.credits -= price;
    post(parcel);
  } else {
    peer.requested_sends.push(parcel);
    post(parcel.peer, {.kind = Kind::request, .label = parcel.envelope.label});
  }
}

void Protocol::send_long(Parcel& parcel) {
  Peer& peer = peer_at(parcel.peer);
  if (Parcel* grant = peer.early_grants.take(parcel.envelope.label)) {
    send_granted(parcel, grant->grant_number, grant->envelope.is_deferred);
    store_.finish(*grant);
  } else {
    peer.long_sends.push(parcel);
  }
}

void Protocol::send_granted(Parcel& parcel, std::uint32_t number, bool is_deferred) {
  if (is_deferred) {
    post(parcel.peer, {.kind = Kind::coming, .label = number});
  }
  parcel.envelope.label = number;
  courier_.send_direct(parcel);
}

/// Both ends count a pair's grants, and a grant's number labels the bytes that answer it.
void Protocol::take_grant(int rank, const Envelope& grant) {
  Peer& peer = peer_at(rank);
  const std::uint32_t number = peer.grants_received++ & label_mask;
  Parcel* send = grant.kind == Kind::short_grant
                     ? &expected(peer.requested_sends.take(grant.label), rank)
                     : peer.long_sends.take(grant.label);
  if (send != nullptr) {
    send_granted(*send, number, grant.is_deferred);
  } else {
    Parcel& early = store_.make(rank, grant);
    early.grant_number = number;
    peer.early_grants.push(early);
  }
}

void Protocol::receive_short(Parcel& parcel) {
  Peer& peer = peer_at(parcel.peer);
  if (Parcel* arrival = peer.early_arrivals.take(parcel.envelope.label)) {
    match(parcel, arrival->envelope.kind, arrival->data);
    store_.finish(*arrival);
  } else {
    peer.short_receives.push(parcel);
  }
}

void Protocol::match(Parcel& parcel, Kind kind, std::span<const std::byte> data) {
  const int rank = parcel.peer;
  Peer& peer = peer_at(rank);
  if (kind == Kind::request) {
    widen_window(peer);
    grant(parcel, Kind::short_grant);
    return;
  }
  if (data.size() > parcel.data.size()) {
    throw std::runtime_error(fmt::format(
        "rank {} sent {} bytes where at most {} were expected: the ranks' arguments differ", rank,
        data.size(), parcel.data.size()));
  }
  std::copy_n(data.data(), data.size(), parcel.data.data());
  store_.finish(parcel);
  peer.credits_owed += price_of(data.size());
  if (peer.credits_owed >= peer.window / 2) {
    post(rank, {.kind = Kind::credit});
  }
}

void Protocol::widen_window(Peer& peer) {
  const std::uint32_t gift = std::min(
      {widest_window - peer.window, peer.window + price_of(Courier::eager_bytes), spare_credits_});
  spare_credits_ -= gift;
  peer.window += gift;
  peer.credits_owed += gift;
}

void Protocol::grant(Parcel& parcel, Kind kind) {
  Peer& peer = peer_at(parcel.peer);
  const std::uint32_t tag = std::exchange(parcel.envelope.label, peer.grants_sent++ & label_mask);
  const bool is_deferred = !courier_.try_receive_invited(parcel);
  if (is_deferred) {
    peer.deferred_receives.push(parcel);
  }
  post(parcel.peer, {.kind = kind, .label = tag, .is_deferred = is_deferred});
}

void Protocol::deliver(int rank, const Envelope& envelope, std::span<const std::byte> data) {
  Peer& peer = peer_at(rank);
  peer.credits += envelope.credits;
  switch (envelope.kind) {
    case Kind::eager:
    case Kind::request:
      if (Parcel* receive = peer.short_receives.take(envelope.label)) {
        match(*receive, envelope.kind, data);
      } else {
        peer.early_arrivals.push(store_.make_copy(rank, envelope, data));
      }
      break;
    case Kind::short_grant:
    case Kind::long_grant:
      take_grant(rank, envelope);
      break;
    case Kind::coming:
      courier_.receive_announced(expected(peer.deferred_receives.take(envelope.label), rank));
      break;
    case Kind::credit:
    case Kind::greeting:
      break;
  }
}

}  // namespace tutti::fabric
