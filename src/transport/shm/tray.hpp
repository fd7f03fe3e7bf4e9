// How the messages of one segment pass through shared memory.
//
// A sender copies each message into a region of its own pool and posts a notice in a small hash
// table. Readers find the notice by its key, in whatever order they need their messages, and count
// themselves off when done. Table and region together are a tray; a slot's trays take turns.
#pragma once

#include <algorithm>
#include <bit>
#include <bitset>
#include <optional>
#include <utility>

#include "transport/shm/neighbourhood.hpp"

namespace tutti {

/// Names a message among those that its sender posts for one segment. `reader` is an index among
/// `neighbour_count`, and does not matter to a publication.
constexpr std::uint32_t message_key(int channel, int ordinal, int reader, int neighbour_count) {
  constexpr int channel_count = 3;
  const int column = channel == 0 ? reader : neighbour_count + channel - 1;
  return static_cast<std::uint32_t>(ordinal * (neighbour_count + channel_count) + column);
}

class Tray {
 public:
  /// A location is an offset into the sender's pool, perhaps with this bit: the pool then holds
  /// only the address of the message in the sender's private memory.
  static constexpr std::uint32_t is_address = 1U << 30;
  /// With this bit, the rest is a `CrateNumber`, and the reader keeps the crate.
  static constexpr std::uint32_t is_crate = 1U << 29;
  /// There was no room: the host MPI brings the message.
  static constexpr std::uint32_t by_host = 1U << 31;

  /// Larger tables, and so fewer of them, for more neighbours.
  static std::size_t count_for(int neighbour_count) {
    const std::size_t notices = std::bit_ceil(2 * static_cast<std::size_t>(neighbour_count));
    return std::clamp<std::size_t>(Slot::notice_count >> std::countr_zero(notices), 2,
                                   Slot::tray_count);
  }

  /// `tray_count` is a power of two, and the same for all members in one call.
  void assign(Neighbourhood& neighbours, std::uint64_t segment, std::size_t tray_count) {
    neighbours_ = &neighbours;
    index_ = (neighbours.long_call + segment) & (tray_count - 1);
    notice_count_ = Slot::notice_count >> std::countr_zero(count_for(neighbours.size()));
    stamp_ = neighbours.long_call << segment_bits | (segment & segment_mask);
    next_index_ = (index_ + 1) & (tray_count - 1);
    lease_ = &neighbours.memory().lease(neighbours.own_slot_index(), index_);
    // A stale notice must not live until its stamp comes round again.
    needs_clearing_ = segment > segment_mask / 2 && (segment & segment_mask / 2) < tray_count;
  }

  /// Whether everything that was ever posted in this tray has been read.
  [[nodiscard]] bool is_read() const { return is_read(index_); }

  /// Readies the tray for posting `bytes` bytes; false if that has to wait for readers. Only
  /// readers on this communicator are ever waited for: without them, messages go `by_host`.
  bool open(std::size_t bytes, bool has_open_trays);
  void close() { neighbours_->memory().release(*lease_); }

  /// Room for a message; null if it has to go `by_host`.
  std::byte* reserve(std::size_t bytes) {
    const std::size_t end = used_ + round_up(bytes, cache_line_bytes);
    return end > region_end_ ? nullptr : neighbours_->own().pool + std::exchange(used_, end);
  }
  [[nodiscard]] std::uint32_t location_of(const std::byte* reserved) const {
    return static_cast<std::uint32_t>(reserved - neighbours_->own().pool);
  }

  /// Readers take a full table that lacks their notice to mean `by_host`.
  [[nodiscard]] bool is_full() const { return posted_count_ == notice_count_; }

  void post(std::uint32_t key, std::uint32_t location, std::size_t reader_count) {
    lease_->messages_posted += reader_count;
    if (is_full()) {
      return;
    }
    std::size_t at = key & (notice_count_ - 1);
    while (posted_[at]) {
      at = (at + 1) & (notice_count_ - 1);
    }
    posted_[at] = true;
    ++posted_count_;
    Notice& notice = table_of(neighbours_->own())[at];
    notice.key = key;
    notice.location = location;
    notice.stamp.store(stamp_, std::memory_order_release);
  }

  /// Where a neighbour's message lies, once it has been posted.
  [[nodiscard]] std::optional<std::uint32_t> find(int sender, std::uint32_t key) const {
    const Notice* table = table_of((*neighbours_)[sender]);
    for (std::size_t probe = 0; probe < notice_count_; ++probe) {
      const Notice& notice = table[(key + probe) & (notice_count_ - 1)];
      if (notice.stamp.load(std::memory_order_acquire) != stamp_) {
        return std::nullopt;
      }
      if (notice.key == key) {
        return notice.location;
      }
    }
    return by_host;
  }

  void count_as_read(int sender) const {
    counter_of(sender).value.fetch_add(1, std::memory_order_release);
  }

  /// These fetch, during a copy, the line that is written after it.
  void prepare_to_post(std::uint32_t key) const {
    prefetch_for_writing(&table_of(neighbours_->own())[key & (notice_count_ - 1)]);
  }
  void prepare_to_count(int sender) const { prefetch_for_writing(&counter_of(sender)); }

 private:
  static constexpr int segment_bits = 16;
  static constexpr std::uint64_t segment_mask = (1U << segment_bits) - 1;

  [[nodiscard]] SharedCounter& counter_of(int member) const {
    return (*neighbours_)[member].slot->messages_read[index_];
  }
  [[nodiscard]] Notice* table_of(const Neighbourhood::Neighbour& neighbour) const {
    return &neighbour.slot->notices[index_ * notice_count_];
  }
  [[nodiscard]] bool is_read(std::size_t tray) const {
    return neighbours_->own().slot->messages_read[tray].value.load(std::memory_order_acquire) ==
           neighbours_->memory().lease(neighbours_->own_slot_index(), tray).messages_posted;
  }

  Neighbourhood* neighbours_ = nullptr;
  std::size_t index_ = 0;
  std::size_t next_index_ = 0;
  std::size_t notice_count_ = 0;
  std::uint64_t stamp_ = 0;
  Lease* lease_ = nullptr;
  bool needs_clearing_ = false;
  std::size_t used_ = 0;
  std::size_t region_end_ = 0;
  std::size_t posted_count_ = 0;
  std::bitset<Slot::notice_count / 2> posted_;
};

}  // namespace tutti
