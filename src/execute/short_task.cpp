#include "execute/short_task.hpp"

#include <utility>

#include "execute/combination.hpp"

namespace tutti {
namespace {

/// It may be done again if the call turns from slots to mailboxes.
[[gnu::always_inline]] inline void keep_own_block(const Call& call, Collective collective, int me) {
  if (receives_from_each(collective)) {
    copy_block(call.input, sends_to_each(collective) ? me : 0, call.output, me);
  }
}

template <Collective collective, bool is_pair>
struct Flags {
  static int size_of(const TeamSlots& slots) { return is_pair ? 2 : slots.size(); }

  /// Where `writer` puts its part for `reader`.
  static std::byte* place(const Call& call, const TeamSlots& slots, int writer, int reader) {
    constexpr bool has_parts = sends_to_each(collective) && !is_pair;
    const auto parts = static_cast<std::size_t>(has_parts ? slots.size() - 1 : 1);
    const auto part = static_cast<std::size_t>(has_parts ? reader - (reader > writer) : 0);
    Flag& flag = slots.flag_of(writer);
    // Counting back from the line's end aligns each block as its size allows, for users' ops.
    return parts * call.bytes <= Flag::inline_bytes
               ? flag.data.data() + Flag::inline_bytes - (part + 1) * call.bytes
               : flag.payload.data() + part * call.bytes;
  }

  static void raise(const Call& call, const TeamSlots& slots, std::uint64_t stamp) {
    const int me = slots.me();
    const auto show = [&](int block) {
      if (const std::size_t bytes = call.input.size(block); bytes != 0) {
        call.input.read(block, 0, bytes, place(call, slots, me, block));
      }
    };
    if constexpr (sends_to_each(collective)) {
      for (int rank = 0; rank < size_of(slots); ++rank) {
        rank != me ? show(rank) : void();
      }
    } else if constexpr (collective != Collective::barrier) {
      show(0);
    }
    slots.flag_of(me).stamp.store(stamp, std::memory_order_release);
    // Lets the flags' cache misses overlap.
    for (int rank = 0; !is_pair && rank < slots.size(); ++rank) {
      __builtin_prefetch(&slots.flag_of(rank));
    }
    keep_own_block(call, collective, me);
  }

  static void combine(const Call& call, const TeamSlots& slots) {
    Combination{call, slots.me(), size_of(slots),
                [&](int rank) -> const std::byte* { return place(call, slots, rank, slots.me()); }}
        .run(collective);
  }
};

template <Collective collective, bool is_pair>
constexpr FlagExchange flag_exchange() {
  if constexpr (all_hear_from_all(collective) && !lacks_common_size(collective)) {
    return {Flags<collective, is_pair>::raise, Flags<collective, is_pair>::combine};
  } else {
    return {};
  }
}

template <bool is_pair, std::size_t... index>
constexpr auto list_flag_exchanges(std::index_sequence<index...> /*all*/) {
  return std::array{flag_exchange<all_collectives[index], is_pair>()...};
}

}  // namespace

const FlagExchange& FlagExchange::of(Collective collective, int rank_count) {
  constexpr std::make_index_sequence<collective_count> all;
  static constexpr std::array exchanges = {list_flag_exchanges<false>(all),
                                           list_flag_exchanges<true>(all)};
  return exchanges[rank_count == 2 ? 1 : 0][index_of(collective)];
}

void ShortTask::start(const Call& call, const Channel& channel, TeamSlots* slots) {
  call_ = &call;
  channel_ = &channel;
  slots_ = slots;
  header_ = channel.header_for(call.bytes);
  copy_by_words(outbox_.call, channel.number);
  is_done_ = is_announcement_ = has_begun_ = has_posted_ = has_collected_ = false;

  const int me = channel.reach->own_rank;
  const auto set = [](Ranks& ranks, int first, int end) {
    ranks.first = first;
    ranks.end = end;
  };
  const int size = channel.reach->size();
  if (is_rooted(call.collective)) {
    const bool is_inwards = call.collective == Collective::reduce;
    set(is_inwards ? senders_ : readers_, 0, me == call.root ? size : 0);
    set(is_inwards ? readers_ : senders_, call.root, call.root + (me == call.root ? 0 : 1));
  } else {
    const bool is_prefix =
        call.collective == Collective::scan || call.collective == Collective::exscan;
    set(readers_, is_prefix ? me + 1 : 0, size);
    set(senders_, 0, is_prefix ? me : size);
  }
  next_sender_ = senders_.first;
}

void ShortTask::start_announcement(const Call& call, const Channel& channel) {
  start(call, channel);
  is_announcement_ = true;
}

[[gnu::flatten]] bool ShortTask::progress() {
  if (slots_ != nullptr) {
    return watch_flags();
  }
  bool has_moved = !has_posted_ && post();
  // In place, the output overwrites what has yet to be posted.
  if (has_posted_ && !has_collected_ &&
      (channel_->reach->size() == 2 && senders_.end - senders_.first == 2 ? collect_in_pair()
                                                                          : collect())) {
    has_moved = true;
  }
  const bool is_done = channel_->memory->is_clear(outbox_) && has_collected_;
  is_done_ = is_done;
  return has_moved || is_done;
}

[[gnu::noinline]] bool ShortTask::watch_flags() {
  const bool is_deserted = slots_->is_deserted();
  if (are_all_raised(*call_, *slots_, channel_->call, next_sender_)) {
    FlagExchange::of(call_->collective, slots_->size()).combine(*call_, *slots_);
    slots_->exit();
    is_done_ = true;
  } else if (is_deserted) {
    // Whoever left cannot have finished this call, so nobody has: all start it afresh.
    std::exchange(slots_, nullptr)->leave();
    next_sender_ = senders_.first;
  }
  return is_done_ || is_deserted;
}

bool ShortTask::post() {
  SharedMemory& memory = *channel_->memory;
  const Call& call = *call_;
  const Reach& reach = *channel_->reach;
  const int me = reach.own_rank;
  const bool is_among_them = readers_.first <= me && me < readers_.end;
  const auto readers = static_cast<std::size_t>(readers_.end - readers_.first - is_among_them);
  if (readers != 0) {
    const bool has_parts = sends_to_each(call.collective) && !is_announcement_;
    if (call.bytes > Descriptor::inline_bytes && !is_announcement_ &&
        !memory.pool().admits(outbox_.call, (has_parts ? readers : 1) * Pool::bytes_for(call.bytes),
                              Pool::largest_budget)) {
      return false;
    }
    const auto rank_at = [&](std::size_t nth) {
      const int rank = readers_.first + static_cast<int>(nth);
      return rank + (is_among_them && rank >= me);
    };
    for (std::size_t part = 0; part < (has_parts ? readers : 1); ++part) {
      const int block = has_parts ? rank_at(part) : 0;
      const std::size_t bytes = is_announcement_ ? 0 : call.input.size(block);
      memory.send(
          outbox_, has_parts ? 1 : readers,
          [&](std::size_t nth) { return reach.local_index(rank_at(part + nth)); }, header_, bytes,
          all_hear_from_all(call.collective) ||
              (readers == 1 && memory.has_baton(reach.local_index(rank_at(0)))),
          [&](std::byte* room) { bytes != 0 ? call.input.read(block, 0, bytes, room) : void(); });
    }
    has_begun_ = true;
  }
  keep_own_block(call, call.collective, me);
  has_posted_ = true;
  return true;
}

bool ShortTask::collect_in_pair() {
  SharedMemory& memory = *channel_->memory;
  const int me = channel_->reach->own_rank;
  const Message message = memory.find(channel_->reach->local_index(1 - me), header_.tag);
  if (!message) {
    return false;
  }
  if (call_->has_output && !is_announcement_) {
    Combination{*call_, me, 2, [data = message.data](int) { return data; }}.run(call_->collective);
  }
  if (readers_.first == readers_.end) {
    memory.look_ahead(message);
  }
  memory.release(message);
  return has_begun_ = has_collected_ = true;
}

[[gnu::noinline, gnu::flatten]] bool ShortTask::collect() {
  SharedMemory& memory = *channel_->memory;
  const Call& call = *call_;
  const Reach& reach = *channel_->reach;
  const auto message_of = [&](int rank) {
    return memory.find(reach.local_index(rank), header_.tag);
  };
  const int first_missing = next_sender_;
  for (; next_sender_ < senders_.end; ++next_sender_) {
    if (next_sender_ != reach.own_rank && !message_of(next_sender_)) {
      return next_sender_ != first_missing;
    }
  }
  // Those that came earlier may have been moved since, so they are looked up again.
  if (call.has_output && !is_announcement_) {
    Combination{call, reach.own_rank, reach.size(), [&](int rank) { return message_of(rank).data; }}
        .run(call.collective);
  }
  for (int rank = senders_.first; rank < senders_.end; ++rank) {
    if (rank != reach.own_rank) {
      const Message message = message_of(rank);
      if (readers_.first == readers_.end) {
        memory.look_ahead(message);
      }
      memory.release(message);
    }
  }
  has_begun_ = has_collected_ = true;
  return true;
}

void ShortTask::list_awaited(std::vector<Awaited>& awaited) const {
  const Reach& reach = *channel_->reach;
  const bool awaits_senders = slots_ != nullptr || (has_posted_ && !has_collected_);
  const Ranks ranks = awaits_senders ? Ranks{next_sender_, senders_.end} : readers_;
  for (int rank = ranks.first; rank < ranks.end; ++rank) {
    const bool has_come =
        awaits_senders && rank != reach.own_rank &&
        (slots_ != nullptr ? slots_->is_raised(rank, channel_->call)
                           : !!channel_->memory->find(reach.local_index(rank), header_.tag));
    if (rank != reach.own_rank && !has_come) {
      awaited.push_back({rank, awaits_senders ? Awaited::For::message : Awaited::For::other});
    }
  }
}

}  // namespace tutti
