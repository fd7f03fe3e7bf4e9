#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <span>

#include "transport/network/encoding.hpp"
#include "transport/network/wire.hpp"

namespace tutti::network {

/// The record of one send or receive, from the queue in which it waits to its completion.
struct Operation : Context {
  Operation* next = nullptr;
  std::uint32_t number = 0;  ///< Its place in the store.
  int peer = 0;
  Tag tag;
  bool is_send = false;
  Frame frame;
  Transfer* transfer = nullptr;  ///< Counts its unfinished operations in `handle`.
  Operation* grant = nullptr;    ///< Of a direct receive: to be sent once that is posted.
  std::span<std::byte> data;
  std::unique_ptr<std::byte[]> storage;
  Encoder::Staged encoding;  ///< Of a send, if that is what its data is.

  std::span<std::byte> allocate(std::size_t bytes) {
    storage = std::make_unique_for_overwrite<std::byte[]>(bytes);
    return {storage.get(), bytes};
  }
};

/// First in, first out, with no allocation.
class OperationQueue {
 public:
  [[nodiscard]] bool empty() const { return first_ == nullptr; }
  [[nodiscard]] Operation& front() const { return *first_; }

  void push(Operation& operation) {
    operation.next = nullptr;
    (empty() ? first_ : last_->next) = &operation;
    last_ = &operation;
  }

  void pop() { first_ = first_->next; }

  /// Removes the oldest operation that is wanted, if there is one.
  template <typename Predicate>
  Operation* take_if(Predicate is_wanted) {
    Operation* before = nullptr;
    for (Operation* one = first_; one != nullptr; before = one, one = one->next) {
      if (is_wanted(*one)) {
        (before == nullptr ? first_ : before->next) = one->next;
        last_ = last_ == one ? before : last_;
        return one;
      }
    }
    return nullptr;
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const Operation* one = first_; one != nullptr; one = one->next) {
      visit(*one);
    }
  }

 private:
  Operation* first_ = nullptr;
  Operation* last_ = nullptr;
};

/// Owns all operations and reuses them.
class OperationStore {
 public:
  Operation& make(int peer, const Frame& frame = {}) {
    if (spare_ == nullptr) {
      spare_ = &all_.emplace_back();
      spare_->number = static_cast<std::uint32_t>(all_.size() - 1);
    }
    Operation& operation = *spare_;
    spare_ = operation.next;
    operation.peer = peer;
    operation.frame = frame;
    return operation;
  }

  /// The transfer is not done before this operation is finished.
  Operation& make_for(Transfer& transfer, const Frame& frame = {}, std::span<std::byte> data = {}) {
    Operation& operation = make(transfer.peer, frame);
    operation.transfer = &transfer;
    operation.data = data;
    ++transfer.handle;
    ++operations_of_transfers_;
    return operation;
  }

  /// For an arrival that has to wait, and whose buffer cannot.
  Operation& make_copy(const Frame& frame, std::span<const std::byte> data) {
    Operation& operation = make(frame.source, frame);
    if (!data.empty()) {
      operation.data = operation.allocate(data.size());
      std::copy_n(data.data(), data.size(), operation.data.data());
    }
    return operation;
  }

  [[nodiscard]] Operation& at(std::uint32_t number) { return all_.at(number); }

  [[nodiscard]] bool has_open_transfers() const { return operations_of_transfers_ != 0; }

  /// Takes the operation back. With its last one a transfer is done, and its owner may destroy it.
  void finish(Operation& operation) {
    if (Transfer* transfer = operation.transfer; transfer != nullptr && --transfer->handle == 0) {
      transfer->done.store(true, std::memory_order_release);
    }
    withdraw(operation);
  }
  /// The same, but its transfer never gets done.
  void withdraw(Operation& operation) {
    operations_of_transfers_ -= operation.transfer != nullptr ? 1 : 0;
    operation.transfer = nullptr;
    operation.grant = nullptr;
    operation.data = {};
    operation.storage.reset();
    operation.encoding.reset();
    operation.next = spare_;
    spare_ = &operation;
  }

 private:
  std::deque<Operation> all_;
  Operation* spare_ = nullptr;
  std::size_t operations_of_transfers_ = 0;
};

}  // namespace tutti::network
