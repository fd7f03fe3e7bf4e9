#include "execute/exchange_task.hpp"

#include <bit>
#include <cassert>

namespace tutti {
namespace {

/// Bounds the room that a receiver has to find before it knows the size of a piece.
constexpr std::size_t largest_piece_bytes = 1 << 20;
/// Between hosts, a segment suits the network. This suits a core's own cache.
constexpr std::size_t cached_piece_bytes = 32 << 10;
constexpr std::size_t largest_local_piece_bytes = 256 << 10;
constexpr std::size_t busy_local_ranks = 4;
constexpr std::size_t least_spread_loan_bytes = 32 << 10;
constexpr std::uint64_t tags_per_edge = std::uint64_t{1} << 40;

}  // namespace

[[gnu::flatten]] void ExchangeTask::start(const Call& call, const Pace& pace,
                                          const Channel& channel) {
  assert(ports_.empty() && outbox_.unposted == 0);
  call_ = &call;
  channel_ = &channel;
  pace_ = &pace;
  piece_bytes_ = std::clamp(pace.cell_bytes, {1}, largest_piece_bytes);
  is_done_ = has_begun_ = false;
  truncation_ = {};
  copy_by_words(outbox_.call, channel.number);
  local_pairs_.clear();
  remote_pairs_.clear();
  next_remote_ = busy_ports_ = 0;
  own_.out.length = own_.out.offset = 0;

  const Reach& reach = *channel.reach;
  if (has_edges(call.collective)) {
    for (const Edge& edge : call.edges) {
      add_blocks(
          edge.rank, edge.key,
          {edge.out.address(0), edge.out.map, edge.out.block_bytes, edge.sends_even_nothing},
          {edge.in.address(0), edge.in.map, edge.in.block_bytes, edge.receives_even_nothing});
    }
  } else if (is_rooted(call.collective) && reach.own_rank != call.root) {
    add_pair(call.root);
  } else {
    const Tournament tournament{reach.size()};
    for (int round = 0; round < tournament.round_count(); ++round) {
      if (const int rank = tournament.partner_of(reach.own_rank, round); rank != reach.own_rank) {
        add_pair(rank);
      }
    }
    add_pair(reach.own_rank);
  }
  is_done_ = local_pairs_.empty() && remote_pairs_.empty() && own_.out.is_finished() &&
             (channel.memory == nullptr || channel.memory->is_clear(outbox_));
  if (!is_done_) {
    choose_ways_of_copying();
    if (remote_pairs_.size() > pace.ports) {
      std::stable_partition(remote_pairs_.begin(), remote_pairs_.end(),
                            [this](const Pair& pair) { return !needs_port(pair); });
    }
  }
}

void ExchangeTask::choose_ways_of_copying() {
  const Channel& channel = *channel_;
  const Pace& pace = *pace_;
  local_piece_bytes_ =
      std::min(std::bit_floor(piece_bytes_),
               channel.wire != nullptr ? cached_piece_bytes : largest_local_piece_bytes);
  budget_ = std::min(Pool::largest_budget, std::max<std::size_t>(4, pace.window) *
                                               std::min(local_pairs_.size(), busy_local_ranks) *
                                               Pool::bytes_for(local_piece_bytes_));
  budget_ = channel.is_oversubscribed ? Pool::largest_budget : budget_;
  std::size_t sent = 0;
  std::size_t received = 0;
  std::size_t longest = 0;
  for (const Pair& pair : local_pairs_) {
    sent += pair.out.length;
    received += pair.in.length;
    longest = std::max(longest, pair.out.length);
  }
  streams_ = !call_->is_in_place && 2 * own_.out.length + sent + received > channel.cache_bytes;
  // A rank that mainly sends, and to several, would copy alone while its readers stood by.
  const bool is_spread = pace.may_lend && sent > 2 * std::max(longest, received);
  // Ranks that take turns on a processor keep nothing in its cache, and each piece costs a turn.
  // But one that gets little in return would lose its head start by a loan.
  const bool is_crowded = pace.may_lend && channel.is_oversubscribed && 2 * received > longest;
  least_loan_bytes_ = pace.lends   ? short_message_bytes + 1
                      : is_spread  ? least_spread_loan_bytes
                      : is_crowded ? largest_local_piece_bytes
                                   : SIZE_MAX;
}

void ExchangeTask::add_pair(int rank) {
  const Call& call = *call_;
  const Collective collective = call.collective;
  const bool is_sent_to = sends_to_each(collective) || rank == call.root;
  const bool is_heard = receives_from_each(collective) || rank == call.root;
  const int out_block = sends_to_each(collective) ? rank : 0;
  const int in_block = receives_from_each(collective) ? rank : 0;
  const std::size_t sent = is_sent_to ? call.input.size(out_block) : 0;
  const std::size_t room = is_heard ? call.output.size(in_block) : 0;
  if (sent == 0 && room == 0) {
    return;
  }
  add_blocks(rank, 0, {sent != 0 ? call.input.address(out_block) : nullptr, call.input.map, sent},
             {room != 0 ? call.output.address(in_block) : nullptr, call.output.map, room});
}

void ExchangeTask::add_blocks(int rank, std::uint32_t key, const Block& out, const Block& in) {
  const std::uint64_t tag = channel_->call + key * tags_per_edge;
  if (rank == channel_->reach->own_rank) {
    if (out.bytes > in.bytes && call_->has_output) {
      truncation_ = {rank, out.bytes, in.bytes};
    }
    if (out.bytes != 0 && in.bytes != 0 && (out.address != in.address || out.map != in.map)) {
      if (out.bytes < long_copy_bytes || !own_.out.is_finished()) {
        copy_block(out.buffer(), 0, in.buffer(), 0);
      } else {
        own_ = {rank,
                0,
                {.block = out, .length = std::min(out.bytes, in.bytes), .is_untold = false},
                {in, in.bytes}};
      }
    }
    return;
  }
  const int local_index = channel_->reach->local_index(rank);
  const bool is_sent =
      !out.travels() || (local_index != Reach::remote && post_whole(local_index, out, tag));
  // A sender that gets nothing in return may well be ahead.
  const bool is_received = !in.travels() || (!out.travels() && local_index != Reach::remote &&
                                             take_whole(local_index, in, tag));
  if (!is_sent || !is_received) {
    (local_index == Reach::remote ? remote_pairs_ : local_pairs_)
        .push_back({rank, local_index, is_sent ? Cursor{} : Cursor{out, out.bytes, tag},
                    is_received ? Cursor{} : Cursor{in, in.bytes, tag}});
  }
}

/// A short block leaves at once, and needs no cursor.
bool ExchangeTask::post_whole(int local_index, const Block& block, std::uint64_t tag) {
  const std::size_t bytes = block.bytes;
  SharedMemory& memory = *channel_->memory;
  if (bytes > std::min(short_message_bytes, piece_bytes_) ||
      (bytes > Descriptor::inline_bytes &&
       !memory.pool().admits(outbox_.call, bytes, Pool::largest_budget))) {
    return false;
  }
  has_begun_ = true;
  memory.send(
      outbox_, 1, [&](std::size_t) { return local_index; }, {channel_->call, tag, bytes}, bytes,
      !is_rooted(call_->collective),
      [&](std::byte* room) { block.buffer().read(0, 0, bytes, room); });
  return true;
}

/// Nor does one that has come.
bool ExchangeTask::take_whole(int local_index, const Block& block, std::uint64_t tag) {
  SharedMemory& memory = *channel_->memory;
  const Message message = memory.find(local_index, tag);
  if (!message || message.bytes > std::min(short_message_bytes, block.bytes) ||
      message.bytes != length_in(*message.header)) {
    return false;
  }
  has_begun_ = true;
  block.buffer().write(0, 0, message.bytes, message.data);
  memory.look_ahead(message);
  memory.release(message);
  return true;
}

void ExchangeTask::learn_length(Pair& pair, const Header& header) {
  has_begun_ = true;
  pair.in.is_untold = false;
  pair.in.length = length_in(header);
  if (pair.in.length > pair.in.block.bytes) {
    truncation_ = {pair.rank, pair.in.length, pair.in.block.bytes};
  }
}

/// Also moves the cursor past the piece.
Header ExchangeTask::next_header(Cursor& out, std::size_t piece_bytes, std::size_t bytes) {
  has_begun_ = true;
  out.is_untold = false;
  out.offset += bytes;
  return {channel_->call, out.first_tag + out.pieces++,
          out.length | std::uint64_t{piece_bytes - 1} << piece_shift};
}

bool ExchangeTask::progress() {
  const bool has_moved_remote = channel_->wire != nullptr && serve_ports();
  bool has_moved = (!local_pairs_.empty() && serve_local_pairs()) || has_moved_remote;
  if (local_pairs_.empty() && ports_.empty()) {
    has_moved = copy_own(SIZE_MAX) || has_moved;
  } else if (!has_moved && (local_pairs_.empty() || !own_block_rides_with(local_pairs_.front()))) {
    has_moved = copy_own(cached_piece_bytes);
  }
  const bool is_clear = channel_->memory == nullptr || channel_->memory->is_clear(outbox_);
  const bool is_done = is_clear && local_pairs_.empty() && ports_.empty() && own_.out.is_finished();
  is_done_ = is_done;
  return has_moved || is_done;
}

/// A long own block is copied in one loop with the pair's pieces, whose cache misses hide it. But a
/// root has time to spare for it, while it waits for its senders.
bool ExchangeTask::own_block_rides_with(const Pair& pair) const {
  return !is_rooted(call_->collective) && !pair.in.is_finished();
}

bool ExchangeTask::copy_own(std::size_t most_bytes) {
  Cursor& from = own_.out;
  const std::size_t bytes = std::min(most_bytes, from.length - from.offset);
  if (bytes == 0) {
    return false;
  }
  if (from.block.map != nullptr || own_.in.block.map != nullptr) {
    repack_block(from.block.buffer(), 0, own_.in.block.buffer(), 0, from.length);
    from.offset = from.length;
    return true;
  }
  copy_out(own_.in.block.address + from.offset, from.place(), bytes, streams_);
  from.offset += bytes;
  return true;
}

bool ExchangeTask::serve_local_pairs() {
  bool has_moved = false;
  bool is_pool_full = false;
  // Sends go out before anything is taken in, so that peers never starve.
  for (Pair& pair : local_pairs_) {
    if (may_post(pair, is_pool_full)) {
      post(pair);
      has_moved = true;
    }
  }
  for (Pair& pair : local_pairs_) {
    has_moved = (!pair.in.is_finished() && collect(pair)) || has_moved;
  }
  if (has_moved) {
    std::erase_if(local_pairs_, [](const Pair& pair) { return pair.is_finished(); });
  }
  return has_moved;
}

bool ExchangeTask::may_post(const Pair& pair, bool& is_pool_full) {
  // In step with the peer, so that each piece can leave in the crate that has just come.
  if (pair.out.is_finished() ||
      (!pair.in.is_finished() && pair.out.pieces >= pair.in.pieces + pace_->window) ||
      (pair.out.pieces != 0 && outbox_.unposted != 0)) {
    return false;
  }
  Pool& pool = channel_->memory->pool();
  const std::size_t bytes = std::min(local_piece_bytes_, pair.out.length - pair.out.offset);
  if (pair.out.length <= short_message_bytes) {
    return bytes <= Descriptor::inline_bytes ||
           pool.admits(outbox_.call, bytes, Pool::largest_budget);
  }
  is_pool_full = is_pool_full || !pool.admits(outbox_.call, bytes, budget_);
  return !is_pool_full;
}

void ExchangeTask::post(Pair& pair) {
  SharedMemory& memory = *channel_->memory;
  Cursor& out = pair.out;
  const bool is_dense = out.block.map == nullptr;
  if (const std::size_t rest = out.length - out.offset;
      rest >= least_loan_bytes_ && is_dense && !call_->is_in_place) {
    Cursor after = out;
    const Header header = next_header(after, 1, rest);
    if (const std::optional<Payload> loan = memory.lend(outbox_, header, out.place(), rest, 1)) {
      out = after;
      return memory.post(outbox_, pair.local_index, header, *loan);
    }
  }
  const std::size_t bytes = std::min(local_piece_bytes_, out.length - out.offset);
  const bool trades = !pair.in.is_finished();
  const std::size_t offset = out.offset;
  memory.send(
      outbox_, 1, [&](std::size_t) { return pair.local_index; }, next_header(out, 1, bytes), bytes,
      trades,
      [&](std::byte* room) {
        if (trades || !is_dense) {
          out.block.buffer().read(0, offset, bytes, room);
        } else {
          memory.one_way_stores().copy(room, out.block.address + offset, bytes);
        }
      });
}

bool ExchangeTask::collect(Pair& pair) {
  SharedMemory& memory = *channel_->memory;
  Cursor& in = pair.in;
  const Message message = memory.find(pair.local_index, in.first_tag + in.pieces);
  if (!message) {
    return false;
  }
  if (in.pieces == 0) {
    learn_length(pair, *message.header);
  }
  // Past the pool's budget if need be: the peer may be waiting in the same way.
  while (!may_land(pair, message.bytes)) {
    post(pair);
  }
  const std::size_t bytes = in.room_for(message.bytes);
  if (message.carrier == Carrier::loan) {
    if (!borrow(in, message, bytes)) {
      return true;
    }
    memory.release(message);
  } else if (bytes >= long_copy_bytes && in.block.map == nullptr) {
    consume_long(pair, message, bytes);
  } else {
    if (bytes != 0) {
      in.block.buffer().write(0, in.offset, bytes, message.data);
    }
    if (is_rooted(call_->collective)) {
      memory.look_ahead(message);
    }
    memory.release(message);
  }
  in.offset += message.bytes;
  ++in.pieces;
  return true;
}

/// False if the loan was refused, and so will come again.
bool ExchangeTask::borrow(const Cursor& in, const Message& message, std::size_t bytes) {
  SharedMemory& memory = *channel_->memory;
  if (in.block.map == nullptr) {
    return memory.read_loan(message, 0, bytes, in.place());
  }
  borrowed_.resize(cached_piece_bytes);
  for (std::size_t done = 0; done < bytes; done += borrowed_.size()) {
    const std::size_t part = std::min(borrowed_.size(), bytes - done);
    if (!memory.read_loan(message, done, part, borrowed_.data())) {
      return false;
    }
    in.block.buffer().write(0, in.offset + done, part, borrowed_.data());
  }
  return true;
}

/// One loop takes the piece in, copies as much of the own block, and refills the crate.
void ExchangeTask::consume_long(Pair& pair, const Message& message, std::size_t bytes) {
  SharedMemory& memory = *channel_->memory;
  Braid braid{.arrival = {pair.in.place(), message.data, bytes}, .streams = streams_};
  if (Cursor& own = own_.out; own_block_rides_with(pair) && !own.is_finished() &&
                              own.block.map == nullptr && own_.in.block.map == nullptr) {
    braid.local = {own_.in.block.address + own.offset, own.place(),
                   std::min(bytes, own.length - own.offset)};
    own.offset += braid.local.bytes;
  }
  Cursor& out = pair.out;
  const std::size_t next = std::min(local_piece_bytes_, out.length - out.offset);
  if (message.carrier == Carrier::crate && least_loan_bytes_ == SIZE_MAX &&
      out.block.map == nullptr && next <= Crate::capacity && next != 0) {
    braid.refill = {memory.crates().address(message.crate), out.place(), next};
  }
  if (braid.local.bytes + braid.refill.bytes == 0) {
    copy_out(braid.arrival.to, message.data, bytes, streams_);
  } else {
    copy_braided(braid);
  }
  if (braid.refill.bytes != 0) {
    memory.post(outbox_, pair.local_index, next_header(out, 1, next),
                {Carrier::crate, message.crate, next});
  }
  memory.release(message, braid.refill.bytes != 0);
}

/// Where ranks share no size, the number of ports was chosen for long blocks. Short ones cannot
/// crowd a link, and should not wait for a late rank.
bool ExchangeTask::needs_port(const Pair& pair) const {
  return !lacks_common_size(call_->collective) ||
         std::max(pair.out.length, pair.in.length) > short_message_bytes;
}

bool ExchangeTask::serve_ports() {
  bool has_moved = false;
  for (auto port = ports_.begin();;) {
    if (port == ports_.end()) {
      if (next_remote_ == remote_pairs_.size() || busy_ports_ >= pace_->ports) {
        return has_moved;
      }
      port = ports_.insert(port, {remote_pairs_[next_remote_++]});
      port->is_counted = needs_port(port->pair);
      busy_ports_ += port->is_counted ? 1 : 0;
    }
    has_moved = send_pieces(*port) || has_moved;
    has_moved = receive_pieces(*port) || has_moved;
    const bool is_finished =
        port->pair.is_finished() && port->sends.empty() && port->receives.empty();
    busy_ports_ -= is_finished && port->is_counted ? 1 : 0;
    port = is_finished ? ports_.erase(port) : std::next(port);
  }
}

bool ExchangeTask::send_pieces(Port& port) {
  Cursor& out = port.pair.out;
  const auto is_sent = [](const PieceInTransit& piece) { return Transport::test(piece.transfer); };
  bool has_moved = port.sends.remove_if(is_sent) != 0;
  const std::size_t window = pace_->window;
  // In step with the peer: a send is done once the system has buffered it, and whole blocks would
  // fill the network's queues, in which the other way's acknowledgements then wait.
  const bool has_all = port.pair.in.is_finished() && port.receives.empty();
  const std::uint64_t most_pieces =
      has_all ? UINT64_MAX : port.pair.in.pieces - port.receives.size() + window;
  for (; !out.is_finished() && port.sends.size() < window && out.pieces < most_pieces;
       has_moved = true) {
    PieceInTransit& piece = port.sends.emplace_back();
    Transfer& transfer = piece.transfer;
    transfer.peer = channel_->reach->job_rank(port.pair.rank);
    transfer.bytes = std::min(piece_bytes_, out.length - out.offset);
    transfer.data = out.place();
    if (out.block.map != nullptr || call_->is_in_place) {
      piece.packed = std::make_unique_for_overwrite<std::byte[]>(transfer.bytes);
      transfer.data = piece.packed.get();
      out.block.buffer().read(0, out.offset, transfer.bytes, transfer.data);
    }
    transfer.header = next_header(out, piece_bytes_, transfer.bytes);
    channel_->wire->send(transfer);
  }
  return has_moved;
}

bool ExchangeTask::receive_pieces(Port& port) {
  Cursor& in = port.pair.in;
  bool has_moved = false;
  if (port.incoming_piece_bytes == 0 && !port.receives.empty()) {
    const Transfer& first = port.receives.front().transfer;
    if (!first.is_matched) {
      return false;
    }
    learn_length(port.pair, first.header);
    in.offset = port.incoming_piece_bytes = 1 + (first.header.length >> piece_shift);
    has_moved = true;
  }
  has_moved |= 0 != port.receives.remove_if([&](const PieceInTransit& piece) {
    const bool has_come = Transport::test(piece.transfer);
    if (has_come && piece.packed && piece.transfer.bytes != 0) {
      in.block.buffer().write(0, piece.offset, piece.transfer.bytes, piece.packed.get());
    }
    return has_come;
  });
  // The first receive has room for a piece of any size. In place, both ends' are alike.
  const bool is_first = port.incoming_piece_bytes == 0;
  const std::size_t bytes = !is_first            ? port.incoming_piece_bytes
                            : call_->is_in_place ? piece_bytes_
                                                 : largest_piece_bytes;
  while (!in.is_finished() && port.receives.size() < (is_first ? 1 : pace_->window) &&
         may_land(port.pair, bytes)) {
    PieceInTransit& piece = port.receives.emplace_back();
    Transfer& transfer = piece.transfer;
    piece.offset = in.offset;
    transfer.peer = channel_->reach->job_rank(port.pair.rank);
    transfer.header.tag = in.first_tag + in.pieces++;
    transfer.bytes = in.room_for(bytes);
    transfer.data = in.place();
    if (in.block.map != nullptr) {
      piece.packed = std::make_unique_for_overwrite<std::byte[]>(transfer.bytes);
      transfer.data = piece.packed.get();
    }
    in.offset += is_first ? 0 : bytes;
    channel_->wire->receive(transfer);
    has_moved = true;
  }
  return has_moved;
}

void ExchangeTask::list_awaited(std::vector<Awaited>& awaited) const {
  using enum Awaited::For;
  for (const Pair& pair : local_pairs_) {
    awaited.push_back({pair.rank, pair.in.is_finished() ? reader : message});
  }
  for (const Port& port : ports_) {
    const bool is_unheard = !port.receives.empty() && !port.receives.front().transfer.is_matched;
    awaited.push_back({port.pair.rank, is_unheard ? message : port.sends.empty() ? other : reader});
  }
  if (local_pairs_.empty() && ports_.empty()) {
    list_local_ranks(*channel_->reach, awaited);
  }
}

std::uint32_t ExchangeTask::rounds_begun() const {
  std::uint32_t rounds = outbox_.unposted == 0 ? UINT32_MAX : 0;
  const auto look_at = [&](const Pair& pair) {
    if (pair.out.is_untold) {
      rounds = std::min(rounds, channel_->reach->round_with(pair.rank));
    }
  };
  std::ranges::for_each(local_pairs_, look_at);
  std::ranges::for_each(ports_, look_at, &Port::pair);
  std::ranges::for_each(std::span{remote_pairs_}.subspan(next_remote_), look_at);
  return rounds;
}

void ExchangeTask::cancel() {
  for (Port& port : ports_) {
    for (PieceInTransit& piece : port.receives) {
      channel_->wire->cancel(piece.transfer);
    }
  }
  ports_.clear();
}

bool ExchangeTask::forgo(int rank) {
  if (call_->collective == Collective::alltoall || is_neighbourhood(call_->collective)) {
    return false;
  }
  for (Pair& pair : local_pairs_) {
    if (pair.rank == rank && pair.in.is_untold) {
      pair.in = {};
      std::erase_if(local_pairs_, [](const Pair& any) { return any.is_finished(); });
      return true;
    }
  }
  for (Port& port : ports_) {
    if (port.pair.rank == rank && port.incoming_piece_bytes == 0 && !port.receives.empty()) {
      channel_->wire->cancel(port.receives.front().transfer);
      port.receives.clear();
      port.pair.in = {};
      return true;
    }
  }
  return false;
}

}  // namespace tutti
