#include "execute/short_exchange.hpp"

#include <bit>
#include <utility>

namespace tutti {
namespace {

struct alignas(cache_line_bytes) Temporary {
  std::array<std::byte, short_message_bytes> bytes;
};

/// Looking early for more than this would only take the lines from their writer.
constexpr std::size_t eager_bytes = 512;

[[gnu::always_inline]] inline void prefetch_lines(const std::byte* data, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += cache_line_bytes) {
    __builtin_prefetch(data + at);
  }
}

/// One call. Every flag has one writer, and flags and payloads take turns, so that a rank seldom
/// has to ask whether its peers have finished reading. Two ranks that each hear from the other
/// swap batons instead, for the reason that crates.hpp gives.
template <Collective collective, bool swaps>
class Exchange {
 public:
  Exchange(const Call& call, const Channel& channel)
      : call_(call),
        neighbours_(*channel.neighbours),
        watch_(*channel.watch),
        number_(++neighbours_.short_call),
        me_(neighbours_.me()) {}

  [[gnu::always_inline]] void run() {
    switch (collective) {
      using enum Collective;
      case barrier:
        meet();
        break;
      case allreduce:
        show_block();
        reduce_all(1);
        saw_everyone();
        break;
      case reduce:
        if (me_ == call_.root) {
          reduce_all(1);
        } else {
          show_block();
        }
        break;
      case reduce_scatter:
      case reduce_scatter_block:
        show_block_for_each();
        reduce_all(size() - 1);
        saw_everyone();
        break;
      case scan:
      case exscan:
        copy().prefix();
        break;
      case bcast:
        if (me_ == call_.root) {
          show_block();
        } else {
          take(call_.root, 0, 1);
        }
        break;
      case allgather:
      case allgatherv:
        show_block();
        take_from_each(0, 1);
        break;
      case alltoall:
      case alltoallv:
        show_block_for_each();
        take_from_each(me_, size() - 1);
        break;
      case gather:
      case gatherv:
        if (me_ == call_.root) {
          take_from_each(0, 1);
        } else {
          show_block();
        }
        break;
      case scatter:
      case scatterv:
        if (me_ == call_.root) {
          show_block_for_each();
          keep_own(me_, 0);
        } else {
          take(call_.root, 0, size() - 1);
        }
        break;
    }
    if constexpr (swaps) {
      // Even if it had nothing for us, the peer must be done with the baton that we now take.
      await_flag(1 - me_);
      std::swap(neighbours_.own_baton, neighbours_.peer_baton);
      neighbours_.finished_short_call = number_;
    } else {
      // Pairs with the acquire in `await_readers`: our reads of this call are over.
      own_slot().finished_short_call.value.store(number_, std::memory_order_release);
    }
  }

 private:
  [[nodiscard]] Slot& own_slot() const { return *neighbours_.own().slot; }
  /// Rare steps work on a copy, so that the usual ones can keep the members in registers.
  [[nodiscard]] Exchange copy() const { return *this; }
  [[nodiscard]] int size() const { return swaps ? 2 : neighbours_.size(); }
  [[nodiscard]] Baton& baton_of(int writer) const {
    return *(writer == me_ ? neighbours_.own_baton : neighbours_.peer_baton);
  }
  [[nodiscard]] ShortFlag& flag_of(int writer) const {
    return swaps ? baton_of(writer).flag
                 : neighbours_[writer].slot->flags[number_ % Slot::flag_count];
  }
  [[nodiscard]] std::byte* payload_of(int writer) const {
    return swaps ? baton_of(writer).payload.data()
                 : neighbours_[writer].slot->payloads[number_ % Slot::payload_count].data();
  }
  [[nodiscard]] int ahead(int distance) const {
    return me_ + distance - (me_ + distance >= size() ? size() : 0);
  }
  /// Which of the `parts` blocks that `sender` shows is for us.
  [[nodiscard]] int own_part(int sender, int parts) const {
    return parts == 1 ? 0 : me_ - sender - 1 + (me_ < sender ? size() : 0);
  }

  /// How far apart `parts` blocks lie. Both ends of a block must work it out from what they know.
  [[nodiscard]] std::size_t stride_for(std::size_t block_bytes, int parts) const {
    if (!lacks_common_size(collective)) {
      return call_.bytes;
    }
    const auto share = [&](std::size_t room) {
      return static_cast<unsigned>(room) / static_cast<unsigned>(parts);
    };
    return share(block_bytes <= share(ShortFlag::inline_bytes) ? ShortFlag::inline_bytes
                                                               : short_message_bytes);
  }
  [[nodiscard]] std::byte* place(int writer, std::size_t stride, int part, int parts) const {
    const std::size_t offset = static_cast<std::size_t>(part) * stride;
    const std::size_t bytes = static_cast<std::size_t>(parts) * stride;
    if (bytes <= ShortFlag::inline_bytes) {
      // Counting back from the line's end aligns each block as its size allows, for users' ops.
      return flag_of(writer).data.data() + ShortFlag::inline_bytes - offset - stride;
    }
    return (bytes <= ShortFlag::annex_bytes ? flag_of(writer).annex.data() : payload_of(writer)) +
           offset;
  }

  [[gnu::noinline]] void await_readers(std::uint64_t call) {
    std::uint64_t slowest = number_;
    for (int distance = 1; distance < size(); ++distance) {
      const Neighbourhood::Neighbour& peer = neighbours_[ahead(distance)];
      std::uint64_t finished = 0;
      Waiter{watch_}.until(
          [&] {
            finished = peer.slot->finished_short_call.value.load(std::memory_order_acquire);
            return finished >= call;
          },
          peer.job_rank);
      slowest = std::min(slowest, finished);
    }
    neighbours_.finished_short_call = slowest;
  }

  /// Writes a block for peers to read, unless it is left to the pipelined path.
  [[gnu::always_inline]] bool put(int block, int part, int parts) {
    const std::size_t bytes = call_.input.size(block);
    const std::size_t stride = stride_for(bytes, parts);
    if (bytes == 0 || bytes > stride) {
      return false;
    }
    const std::size_t turns = stride * static_cast<std::size_t>(parts) <= ShortFlag::annex_bytes
                                  ? Slot::flag_count
                                  : Slot::payload_count;
    if (!swaps && neighbours_.finished_short_call + turns < number_) [[unlikely]] {
      // Waiting for more than it needs spares the readers a question at every call.
      copy().await_readers(number_ - turns / 2);
    }
    call_.input.read(block, 0, bytes, place(me_, stride, part, parts));
    return true;
  }

  /// A flag may pass a slow reader: its data stays, as `put` waits before it overwrites any.
  void raise_flag() { flag_of(me_).call.store(number_, std::memory_order_release); }

  [[gnu::always_inline]] void show_block() {
    put(0, 0, 1);
    raise_flag();
  }

  void show_block_for_each() {
    for (int distance = 1; distance < size(); ++distance) {
      put(ahead(distance), distance - 1, size() - 1);
    }
    raise_flag();
  }

  [[gnu::always_inline]] void await_flag(int sender) {
    const ShortFlag& flag = flag_of(sender);
    Waiter{watch_}.until([&] { return flag.call.load(std::memory_order_acquire) >= number_; },
                         neighbours_[sender].job_rank);
  }

  /// Asks for a few lines of data with every look at the flag, so that they cross together.
  void await_flag_with(int sender, const std::byte* data, std::size_t bytes) {
    const ShortFlag& flag = flag_of(sender);
    Waiter{watch_}.until(
        [&] {
          prefetch_lines(data, bytes);
          return flag.call.load(std::memory_order_acquire) >= number_;
        },
        neighbours_[sender].job_rank);
  }

  [[gnu::always_inline]] const std::byte* await_part(int sender, std::size_t bytes, int parts) {
    const std::size_t stride = stride_for(bytes, parts);
    const std::byte* part = place(sender, stride, own_part(sender, parts), parts);
    if (swaps && bytes > ShortFlag::inline_bytes && bytes <= eager_bytes) {
      await_flag_with(sender, part, bytes);
    } else {
      await_flag(sender);
    }
    if constexpr (!all_hear_from_all(collective)) {
      prefetch_next_call(sender, stride * static_cast<std::size_t>(parts));
    }
    return part;
  }

  /// Whoever raised this call's flag has finished all earlier calls.
  void saw_everyone() { neighbours_.finished_short_call = number_ - 1; }

  /// Lets the flags' cache misses overlap.
  void prefetch_flags() const {
    for (int distance = 2; distance < size(); ++distance) {
      __builtin_prefetch(&flag_of(ahead(distance)));
    }
  }

  /// A sender that waits for nobody may be calls ahead.
  void prefetch_next_call(int sender, std::size_t bytes) const {
    const ShortFlag& next = neighbours_[sender].slot->flags[(number_ + 1) % Slot::flag_count];
    __builtin_prefetch(&next);
    if (bytes > ShortFlag::inline_bytes && bytes <= ShortFlag::annex_bytes) {
      prefetch_lines(next.annex.data(), bytes);
    }
  }

  void meet() {
    raise_flag();
    prefetch_flags();
    for (int distance = 1; distance < size(); ++distance) {
      await_flag(ahead(distance));
    }
    saw_everyone();
  }

  [[gnu::always_inline]] bool take(int sender, int block, int parts) {
    const std::size_t bytes = call_.output.size(block);
    const std::size_t stride = stride_for(bytes, parts);
    if (bytes == 0 || bytes > stride) {
      return false;
    }
    call_.output.write(block, 0, bytes, await_part(sender, bytes, parts));
    return true;
  }

  [[gnu::always_inline]] void keep_own(int input_block, int output_block) const {
    if (!lacks_common_size(collective) ||
        call_.input.size(input_block) <= short_block_bytes(collective, size())) {
      copy_block(call_.input, input_block, call_.output, output_block);
    }
  }

  [[gnu::always_inline]] void take_from_each(int own_block, int parts) {
    prefetch_flags();
    keep_own(own_block, me_);
    bool took_all = true;
    for (int distance = 1; distance < size(); ++distance) {
      took_all = take(ahead(distance), ahead(distance), parts) && took_all;
    }
    if (took_all) {
      saw_everyone();
    }
  }

  /// A rank's operand. Ours is at `own`.
  [[gnu::always_inline]] const std::byte* operand(int rank, const std::byte* own, int parts) {
    return rank == me_ ? own : await_part(rank, call_.bytes, parts);
  }

  /// Reduces ranks first..first+count-1, two or more, in the tree order.
  [[gnu::noinline]] void reduce_tree(int first, int count, const std::byte* own, int parts,
                                     std::size_t elements, std::byte* out) {
    const auto left_count = static_cast<int>(std::bit_floor(static_cast<unsigned>(count - 1)));
    Temporary right_value;
    const auto subtree = [&](int from, int ranks, std::byte* room) -> const std::byte* {
      if (ranks == 1) {
        return operand(from, own, parts);
      }
      reduce_tree(from, ranks, own, parts, elements, room);
      return room;
    };
    const std::byte* left = subtree(first, left_count, out);
    const std::byte* right =
        subtree(first + left_count, count - left_count, right_value.bytes.data());
    call_.reducer(out, left, right, elements);
  }

  [[nodiscard]] std::size_t elements_in(std::size_t bytes) const {
    return static_cast<unsigned>(bytes) / static_cast<unsigned>(call_.reducer.element_bytes);
  }

  [[gnu::always_inline]] void reduce_all(int parts) {
    const int own_block = sends_to_each(collective) ? me_ : 0;
    const std::size_t bytes = call_.input.size(own_block);
    const bool is_plain = call_.input.map == nullptr && call_.output.map == nullptr;
    if (size() == 2 && is_plain && bytes > 0 && (own_block == 0 || !call_.is_in_place)) {
      const std::byte* own = call_.input.address(own_block);
      const std::size_t elements = elements_in(bytes);
      const std::byte* theirs = await_part(1 - me_, call_.bytes, parts);
      call_.reducer(call_.output.address(0), me_ == 0 ? own : theirs, me_ == 0 ? theirs : own,
                    elements);
    } else {
      copy().reduce_by_tree(own_block, bytes, parts);
    }
  }

  [[gnu::noinline]] void reduce_by_tree(int own_block, std::size_t bytes, int parts) {
    if (bytes == 0) {
      return meet();
    }
    prefetch_flags();
    through_temporaries(own_block, bytes, [&](const std::byte* own, std::byte* out) {
      reduce_tree(0, size(), own, parts, elements_in(bytes), out);
    });
  }

  /// Gives `reduce` the own operand and room for the result, both packed and apart.
  template <typename Reduce>
  void through_temporaries(int own_block, std::size_t bytes, Reduce reduce) {
    Temporary own_copy;
    Temporary result;
    const std::byte* own = call_.input.address(own_block);
    if (call_.input.map != nullptr || call_.is_in_place) {
      call_.input.read(own_block, 0, bytes, own_copy.bytes.data());
      own = own_copy.bytes.data();
    }
    if (call_.output.map == nullptr) {
      return reduce(own, call_.output.address(0));
    }
    reduce(own, result.bytes.data());
    call_.output.write(0, 0, bytes, result.bytes.data());
  }

  [[gnu::noinline]] void prefix() {
    if (me_ + 1 < size()) {
      show_block();
    }
    const int count = collective == Collective::scan ? me_ + 1 : me_;
    if (count == 0) {
      return;
    }
    through_temporaries(0, call_.bytes, [&](const std::byte* own, std::byte* out) {
      const std::byte* so_far = operand(0, own, 1);
      for (int rank = 1; rank < count; ++rank, so_far = out) {
        call_.reducer(out, so_far, operand(rank, own, 1), elements_in(call_.bytes));
      }
      if (so_far != out) {
        copy_bytes(out, so_far, call_.bytes);
      }
    });
  }

  const Call& call_;
  Neighbourhood& neighbours_;
  Watch& watch_;
  std::uint64_t number_;
  int me_;
};

template <Collective collective, bool swaps>
void exchange(const Call& call, const Channel& channel) {
  Exchange<collective, swaps>{call, channel}.run();
}

template <std::size_t... index>
constexpr auto list_exchanges(bool is_pair, std::index_sequence<index...> /*all*/) {
  return std::array{
      (is_pair ? exchange<all_collectives[index], all_hear_from_all(all_collectives[index])>
               : exchange<all_collectives[index], false>)...};
}

}  // namespace

ShortExchange find_short_exchange(Collective collective, int rank_count) {
  constexpr std::make_index_sequence<collective_count> all;
  static constexpr std::array exchanges = {list_exchanges(false, all), list_exchanges(true, all)};
  return exchanges[rank_count == 2 ? 1 : 0][index_of(collective)];
}

}  // namespace tutti
