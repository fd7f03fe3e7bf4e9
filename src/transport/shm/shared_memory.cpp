#include "transport/shm/shared_memory.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <utility>

namespace tutti {
namespace {

/// A reader that takes a message between such searches is keeping up with a flood, which should
/// stay in its sender.
constexpr int vain_searches_before_spilling = 16;

std::vector<Arena*> arenas_of(const std::vector<SharedMemory::Peer>& peers) {
  std::vector<Arena*> arenas(peers.size());
  std::ranges::transform(peers, arenas.begin(), [](const auto& peer) { return peer.arena.get(); });
  return arenas;
}

}  // namespace

SharedMemory::SharedMemory(std::vector<Peer> peers, int own_index, bool can_read_peers,
                           std::size_t most_descriptors)
    : own_index_(own_index),
      can_read_peers_(can_read_peers),
      can_lend_(can_read_peers),
      crates_(arenas_of(peers), own_index),
      pool_(*peers[static_cast<std::size_t>(own_index)].arena),
      slots_(*peers[static_cast<std::size_t>(own_index)].arena) {
  Arena& own = *peers[static_cast<std::size_t>(own_index)].arena;
  const std::size_t capacity =
      std::min(most_descriptors, std::bit_floor(own.descriptors.size() / peers.size()));
  local_ranks_.reserve(peers.size());
  for (Peer& peer : peers) {
    const Mailbox mailbox{own, own_index, *peer.arena, static_cast<int>(local_ranks_.size()),
                          capacity};
    local_ranks_.push_back({mailbox, std::move(peer)});
  }
}

int SharedMemory::index_of(int job_rank) const {
  const auto rank_of = [](const LocalRank& local_rank) { return local_rank.peer.job_rank; };
  const auto found = std::ranges::lower_bound(local_ranks_, job_rank, {}, rank_of);
  return found != local_ranks_.end() && rank_of(*found) == job_rank
             ? static_cast<int>(found - local_ranks_.begin())
             : -1;
}

std::byte* SharedMemory::make_room(Outbox& outbox, const Header& header, std::size_t bytes,
                                   std::size_t readers, bool may_use_crate, Payload& payload) {
  if (may_use_crate && readers == 1 && bytes <= Crate::capacity) {
    if (const std::optional<CrateNumber> crate = crates_.take()) {
      payload = Payload{Carrier::crate, *crate, bytes};
      return crates_.address(*crate);
    }
  }
  if (std::byte* room = pool_.allocate(outbox.call, bytes, readers)) {
    payload = Payload{readers == 1 ? Carrier::pool : Carrier::shared_pool,
                      static_cast<std::uint64_t>(room - own().pool.data()), bytes};
    return room;
  }
  // Either way is slower, but needs nothing of any rank except the readers.
  std::byte* room =
      outbox.copies.emplace_back(std::make_unique_for_overwrite<std::byte[]>(bytes)).get();
  const std::optional<Payload> loan =
      bytes > short_message_bytes ? lend(outbox, header, room, bytes, readers) : std::nullopt;
  payload = loan.value_or(Payload{Carrier::stream, reinterpret_cast<std::uintptr_t>(room), bytes});
  return room;
}

std::optional<Payload> SharedMemory::lend(Outbox& outbox, const Header& header,
                                          const std::byte* data, std::size_t bytes,
                                          std::size_t readers) {
  // The lender counts as a reader, so that the pool leaves the count alone until it has seen it.
  // Thus no wait for the pool may count it either.
  std::byte* room = can_lend_ ? pool_.allocate({}, sizeof(Loan), readers + 1) : nullptr;
  if (room == nullptr) {
    return std::nullopt;
  }
  outbox.loans.push_back(new (room) Loan{data, bytes, header, {}});
  return Payload{Carrier::loan, static_cast<std::uint64_t>(room - own().pool.data()), bytes};
}

void SharedMemory::refuse_loan(const Message& message) {
  auto& loan = *reinterpret_cast<Loan*>(const_cast<std::byte*>(message.data));
  const auto own = static_cast<std::size_t>(own_index_);
  loan.refused_readers[own / 64].fetch_or(std::uint64_t{1} << own % 64, std::memory_order_relaxed);
  release(message);
}

bool SharedMemory::settle(Outbox& outbox, Loan& loan) {
  std::atomic<std::uint64_t>& readers = Pool::readers_of(reinterpret_cast<std::byte*>(&loan));
  // Pairs with each reader's release, which follows its refusal.
  const bool is_lender_alone = readers.load(std::memory_order_acquire) == 1;
  for (std::size_t first = 0; first < local_ranks_.size(); first += 64) {
    std::atomic<std::uint64_t>& word = loan.refused_readers[first / 64];
    for (std::uint64_t refused = word.load(std::memory_order_relaxed) != 0 ? word.exchange(0) : 0;
         refused != 0; refused &= refused - 1) {
      can_lend_ = false;
      post_later(outbox, local_ranks_[first + static_cast<std::size_t>(std::countr_zero(refused))],
                 loan.header,
                 {Carrier::stream, reinterpret_cast<std::uintptr_t>(loan.data), loan.bytes});
    }
  }
  if (is_lender_alone) {
    readers.store(0, std::memory_order_relaxed);
  }
  return is_lender_alone;
}

std::byte* SharedMemory::post_later(Outbox& outbox, LocalRank& to, const Header& header,
                                    const Payload& payload) {
  if (to.backlog.empty()) {
    with_backlog_.push_back(&to);
  }
  ++outbox.unposted;
  return to.backlog.emplace_back(Unposted{header, payload, &outbox}).data.data();
}

bool SharedMemory::try_post(Mailbox& mailbox, Unposted& message) {
  Payload& payload = message.payload;
  if (payload.carrier != Carrier::fragment) {
    const bool is_inline = payload.carrier == Carrier::descriptor;
    if (!mailbox.try_post(payload.carrier, is_inline ? payload.bytes : 0, message.header,
                          [&](std::byte* data) {
                            is_inline ? copy_bytes(data, message.data.data(), payload.bytes)
                                      : payload.write_to(data);
                          })) {
      return false;
    }
    ++slow_moves_;
    if (payload.carrier != Carrier::stream) {
      return true;
    }
    payload.carrier = Carrier::fragment;
  }
  for (; message.streamed_bytes < payload.bytes; ++slow_moves_) {
    const std::size_t length =
        std::min(Descriptor::inline_bytes, payload.bytes - message.streamed_bytes);
    const auto* from = reinterpret_cast<std::byte*>(payload.location + message.streamed_bytes);
    if (!mailbox.try_post(Carrier::fragment, length, message.header,
                          [&](std::byte* data) { copy_bytes(data, from, length); })) {
      return false;
    }
    message.streamed_bytes += length;
  }
  return true;
}

bool SharedMemory::try_to_clear(Outbox& outbox) {
  std::erase_if(with_backlog_, [this](LocalRank* to) {
    for (; !to->backlog.empty() && try_post(to->mailbox, to->backlog.front());
         to->backlog.pop_front()) {
      --to->backlog.front().outbox->unposted;
    }
    return to->backlog.empty();
  });
  std::erase_if(outbox.loans, [&](Loan* loan) { return settle(outbox, *loan); });
  if (outbox.unposted != 0 || !outbox.loans.empty()) {
    return false;
  }
  outbox.copies.clear();
  return true;
}

Message SharedMemory::search(int sender, std::uint64_t tag) {
  LocalRank& from = local_rank(sender);
  Mailbox& mailbox = from.mailbox;
  std::uint64_t position = mailbox.head();
  for (; mailbox.has_come(position); position = std::max(position + 1, mailbox.head())) {
    if (mailbox.is_taken(position)) {
      continue;
    }
    if (mailbox.carrier(position) >= Carrier::stream) {
      take_fragment(from, position);
    } else if (mailbox.at(position).header.tag == tag) {
      return message_at(sender, position);
    }
  }
  if (const auto found = from.spilled.find(tag); found != from.spilled.end()) {
    const Spilled& message = found->second;
    return {&message.header, message.bytes.data(), message.bytes.size(), Carrier::heap, sender};
  }
  if (mailbox.is_past_room(position) && ++from.vain_searches > vain_searches_before_spilling) {
    spill(sender);
  }
  return {};
}

void SharedMemory::take_fragment(LocalRank& from, std::uint64_t position) {
  const Descriptor& descriptor = from.mailbox.at(position);
  std::vector<std::byte>& bytes = from.streaming.bytes;
  if (from.mailbox.carrier(position) == Carrier::stream) {
    assert(bytes.empty());
    from.streaming.header = descriptor.header;
    from.streaming_bytes = Payload::in(descriptor.data.data(), Carrier::stream).bytes;
    bytes.reserve(from.streaming_bytes);
  } else {
    bytes.insert(bytes.end(), descriptor.data.data(),
                 descriptor.data.data() + Mailbox::inline_bytes(descriptor));
  }
  if (bytes.size() == from.streaming_bytes) {
    from.spilled.emplace(descriptor.header.tag, std::exchange(from.streaming, {}));
  }
  from.mailbox.take(position);
  ++slow_moves_;
}

/// The ring is full of messages for later, and the one that is wanted is behind them.
void SharedMemory::spill(int sender) {
  LocalRank& from = local_rank(sender);
  const Mailbox& mailbox = from.mailbox;
  // Not past the ring's present end: the sender goes on as soon as there is room.
  const std::uint64_t end = mailbox.head() + Mailbox::most_descriptors / 2;
  while (mailbox.head() < end && mailbox.has_come(mailbox.head()) &&
         mailbox.carrier(mailbox.head()) < Carrier::stream) {
    const Message message = message_at(sender, mailbox.head());
    Spilled copy{*message.header, std::vector<std::byte>(message.bytes)};
    if (message.carrier != Carrier::loan) {
      std::copy_n(message.data, message.bytes, copy.bytes.data());
    } else if (!read_loan(message, 0, message.bytes, copy.bytes.data())) {
      continue;
    }
    [[maybe_unused]] const bool is_new =
        from.spilled.emplace(message.header->tag, std::move(copy)).second;
    assert(is_new);
    release(message);
    ++slow_moves_;
  }
}

bool SharedMemory::release_bytes(const Message& message, bool keeps_crate) {
  switch (message.carrier) {
    case Carrier::heap:
      local_rank(message.sender).vain_searches = 0;
      local_rank(message.sender).spilled.erase(std::uint64_t{message.header->tag});
      return false;
    case Carrier::crate:
      if (!keeps_crate) {
        crates_.keep(message.crate);
      }
      return true;
    case Carrier::pool:
      // Unlike a subtraction, a store does not wait for the line.
      Pool::readers_of(message.data).store(0, std::memory_order_release);
      return true;
    default:
      Pool::readers_of(message.data).fetch_sub(1, std::memory_order_release);
      return true;
  }
}

void SharedMemory::visit_unexpected(std::size_t most_each,
                                    const std::function<void(int, const Header&)>& visit) const {
  for (const LocalRank& from : local_ranks_) {
    from.mailbox.any_baton([&](const Descriptor& baton, std::uint64_t /*position*/) {
      visit(from.peer.job_rank, baton.header);
      return false;
    });
    std::size_t count = 0;
    for (auto spilled = from.spilled.begin(); spilled != from.spilled.end() && count < most_each;
         ++spilled, ++count) {
      visit(from.peer.job_rank, spilled->second.header);
    }
    for (std::uint64_t position = from.mailbox.head();
         count < most_each && from.mailbox.has_come(position); ++position) {
      if (!from.mailbox.is_taken(position)) {
        visit(from.peer.job_rank, from.mailbox.at(position).header);
        ++count;
      }
    }
  }
}

}  // namespace tutti
