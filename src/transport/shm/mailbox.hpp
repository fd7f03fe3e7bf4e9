// Two rings of descriptors between a pair of local ranks, one each way, for all their
// communicators.
//
// A descriptor is valid once its mark holds its position in the stream, so the ring needs no
// clearing. The reader takes descriptors in any order, and tells the writer how far all are taken.
//
// Two more descriptors, the batons, change hands for the reason that crates.hpp gives: a rank
// writes its next message into the one that it has just read. Without one, it uses the ring. Both
// may be on their way to one rank, which takes them too in any order.
#pragma once

#include <bitset>

#include "transport/shm/arena.hpp"

namespace tutti {

/// Where a message's bytes are.
enum class Carrier : std::uint8_t {
  descriptor,
  pool,         ///< In the sender's pool, for one reader.
  shared_pool,  ///< The same for several.
  crate,        ///< The reader keeps the crate.
  loan,         ///< In the sender's private memory, whose address is in its pool.
  stream,       ///< In the fragments that follow, as the pool had no room.
  fragment,
  heap,  ///< The reader has moved them out of shared memory.
};

class Mailbox {
 public:
  static constexpr std::size_t most_descriptors = 256;
  /// The batons that have come count from this position, which the ring never reaches.
  static constexpr std::uint64_t first_baton = std::uint64_t{1} << 63;

  Mailbox(Arena& own, int own_index, Arena& peers, int peer_index, std::size_t capacity)
      : outgoing_(&peers.descriptors[static_cast<std::size_t>(own_index) * capacity]),
        incoming_(&own.descriptors[static_cast<std::size_t>(peer_index) * capacity]),
        taken_by_peer_(&peers.taken[static_cast<std::size_t>(own_index)].value),
        taken_here_(&own.taken[static_cast<std::size_t>(peer_index)].value),
        batons_{&own.batons[static_cast<std::size_t>(peer_index)].descriptor,
                &peers.batons[static_cast<std::size_t>(own_index)].descriptor},
        mask_(capacity - 1) {}

  /// Has `fill` write the descriptor's data; false if the ring is full.
  template <typename Fill>
  [[gnu::always_inline]] bool try_post(Carrier carrier, std::size_t inline_bytes,
                                       const Header& header, Fill fill) {
    if (posted_ - known_taken_ > mask_) [[unlikely]] {
      // Pairs with the release in `take`: the peer has done with those descriptors.
      known_taken_ = taken_by_peer_->load(std::memory_order_acquire);
      if (posted_ - known_taken_ > mask_) {
        return false;
      }
    }
    Descriptor& descriptor = outgoing_[posted_ & mask_];
    const std::uint64_t mark = mark_of(++posted_, carrier, inline_bytes);
    // Takes a line back from the reader well before it is needed, or stores would queue behind it.
    prefetch_for_writing(&outgoing_[(posted_ + lines_ahead) & mask_]);
    fill(descriptor.data.data());
    descriptor.header = header;
    descriptor.mark.store(mark, std::memory_order_release);
    return true;
  }

  [[nodiscard]] bool has_baton() const { return batons_passed_ <= batons_taken_; }
  /// As `try_post`, for a rank that `has_baton`.
  template <typename Fill>
  [[gnu::always_inline]] void pass_baton(Carrier carrier, std::size_t inline_bytes,
                                         const Header& header, Fill fill) {
    Descriptor& descriptor = *batons_[batons_passed_ & 1];
    fill(descriptor.data.data());
    descriptor.header = header;
    descriptor.mark.store(mark_of(++batons_passed_, carrier, inline_bytes),
                          std::memory_order_release);
  }
  /// Calls `visit` with each that has come and its position, until that returns true.
  template <typename Visit>
  [[gnu::always_inline]] bool any_baton(Visit visit) const {
    for (std::uint64_t count = batons_taken_; count < batons_taken_ + (is_later_taken_ ? 1 : 2);
         ++count) {
      const Descriptor& descriptor = *batons_[~count & 1];
      if (descriptor.mark.load(std::memory_order_acquire) >> 16 <= count) {
        return false;
      }
      if (visit(descriptor, first_baton + count)) {
        return true;
      }
    }
    return false;
  }

  /// Takes the next descriptor's line back from the reader while a message is being copied.
  void prepare_to_post() const { prefetch_for_writing(&outgoing_[posted_ & mask_]); }

  /// The position of the oldest descriptor that has not been taken, whether or not it has come.
  [[nodiscard]] std::uint64_t head() const { return head_; }
  [[nodiscard]] const Descriptor& at(std::uint64_t position) const {
    return incoming_[position & mask_];
  }
  /// For a position at or past the head.
  [[nodiscard]] bool has_come(std::uint64_t position) const {
    return at(position).mark.load(std::memory_order_acquire) >> 16 == position + 1;
  }
  [[nodiscard]] bool is_taken(std::uint64_t position) const { return holes_[position & mask_]; }
  [[nodiscard]] static Carrier carrier(const Descriptor& descriptor) {
    return static_cast<Carrier>(descriptor.mark.load(std::memory_order_relaxed) >> 8 & 0xff);
  }
  [[nodiscard]] static std::size_t inline_bytes(const Descriptor& descriptor) {
    return descriptor.mark.load(std::memory_order_relaxed) & 0xff;
  }
  [[nodiscard]] Carrier carrier(std::uint64_t position) const { return carrier(at(position)); }
  /// Whether the peer cannot post the descriptor at this position until more are taken.
  [[nodiscard]] bool is_past_room(std::uint64_t position) const { return position - told_ > mask_; }

  void take(std::uint64_t position) {
    if (position >= first_baton) {
      const bool is_later = position != first_baton + batons_taken_;
      batons_taken_ += is_later ? 0 : is_later_taken_ ? 2 : 1;
      is_later_taken_ = is_later;
      return;
    }
    if (position != head_) {
      holes_[position & mask_] = true;
      return;
    }
    while (holes_[++head_ & mask_]) {
      holes_[head_ & mask_] = false;
    }
    // In batches, so that a writer that is far ahead does not ask after every descriptor.
    if (head_ - told_ > mask_ / 16) {
      told_ = head_;
      taken_here_->store(told_, std::memory_order_release);
    }
  }

 private:
  static constexpr std::uint64_t lines_ahead = 3;

  static std::uint64_t mark_of(std::uint64_t count, Carrier carrier, std::size_t inline_bytes) {
    return count << 16 | static_cast<std::uint64_t>(carrier) << 8 | inline_bytes;
  }

  Descriptor* outgoing_;
  const Descriptor* incoming_;
  const std::atomic<std::uint64_t>* taken_by_peer_;
  std::atomic<std::uint64_t>* taken_here_;
  std::array<Descriptor*, 2> batons_;
  std::uint64_t batons_passed_ = 0;
  std::uint64_t batons_taken_ = 0;
  bool is_later_taken_ = false;  ///< Of two batons, before the earlier one.
  std::uint64_t mask_;
  std::uint64_t posted_ = 0;
  std::uint64_t known_taken_ = 0;
  std::uint64_t head_ = 0;
  std::uint64_t told_ = 0;
  std::bitset<most_descriptors> holes_;
};

}  // namespace tutti
