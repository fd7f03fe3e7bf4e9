#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <span>

#include "transport/fabric/envelope.hpp"
#include "transport/fabric/wire.hpp"
#include "transport/transport.hpp"

namespace tutti::fabric {

/// The record of one message, from the queue in which it waits to the operation that moves it.
struct Parcel : Context {
  /// What the wire is doing with it.
  enum class Role : std::uint8_t { send, pool_receive, invited_receive, announced_receive };

  Parcel* next = nullptr;
  Role role = Role::send;
  Lane lane = Lane::small;
  int peer = 0;
  Envelope envelope;
  std::uint32_t grant_number = 0;  ///< Of a grant that came before its send.
  Transfer* transfer = nullptr;    ///< Counts its unfinished parcels in `handle`.
  std::span<std::byte> data;
  std::unique_ptr<std::byte[]> storage;  ///< Behind `data`, where there is no transfer.

  void allocate(std::size_t bytes) {
    storage = std::make_unique_for_overwrite<std::byte[]>(bytes);
    data = {storage.get(), bytes};
  }
};

/// First in, first out, with no allocation.
class ParcelQueue {
 public:
  [[nodiscard]] bool empty() const { return first_ == nullptr; }
  [[nodiscard]] Parcel& front() const { return *first_; }

  void push(Parcel& parcel) {
    parcel.next = nullptr;
    (empty() ? first_ : last_->next) = &parcel;
    last_ = &parcel;
  }

  void pop() { first_ = first_->next; }

  /// Removes the oldest parcel that is wanted, if there is one.
  template <typename Predicate>
  Parcel* take_if(Predicate is_wanted) {
    Parcel* before = nullptr;
    for (Parcel* parcel = first_; parcel != nullptr; before = parcel, parcel = parcel->next) {
      if (is_wanted(*parcel)) {
        (before == nullptr ? first_ : before->next) = parcel->next;
        last_ = last_ == parcel ? before : last_;
        return parcel;
      }
    }
    return nullptr;
  }

  Parcel* take(std::uint32_t label) {
    return take_if([label](const Parcel& parcel) { return parcel.envelope.label == label; });
  }

 private:
  Parcel* first_ = nullptr;
  Parcel* last_ = nullptr;
};

/// Owns all parcels and reuses them, so that a repeated call allocates none.
class ParcelStore {
 public:
  Parcel& make(int peer, const Envelope& envelope) {
    Parcel& parcel = spare_ == nullptr ? all_.emplace_back() : *spare_;
    spare_ = parcel.next;
    parcel.peer = peer;
    parcel.envelope = envelope;
    return parcel;
  }

  /// For an arrival that has to wait, and whose buffer cannot.
  Parcel& make_copy(int peer, const Envelope& envelope, std::span<const std::byte> data) {
    Parcel& parcel = make(peer, envelope);
    if (!data.empty()) {
      parcel.allocate(data.size());
      std::copy_n(data.data(), data.size(), parcel.data.data());
    }
    return parcel;
  }

  /// Takes the parcel back. With its last parcel a transfer is done, and its owner may destroy it.
  void finish(Parcel& parcel) {
    if (Transfer* transfer = parcel.transfer; transfer != nullptr && --transfer->handle == 0) {
      transfer->done.store(true, std::memory_order_release);
    }
    parcel.transfer = nullptr;
    parcel.data = {};
    parcel.storage.reset();
    parcel.next = spare_;
    spare_ = &parcel;
  }

 private:
  std::deque<Parcel> all_;
  Parcel* spare_ = nullptr;
};

}  // namespace tutti::fabric
