#pragma once

#include <cstddef>
#include <vector>

#include "transport/transport.hpp"

/// One end of a message whose bytes follow from its stamp.
class Message {
 public:
  Message(int peer, std::uint32_t tag, std::size_t bytes, std::size_t capacity, std::size_t stamp)
      : buffer_(capacity),
        stamp_(stamp),
        transfer_{.peer = peer,
                  .tag = tag,
                  .data = buffer_.data(),
                  .bytes = bytes,
                  .capacity = capacity} {}

  void send_over(tutti::Transport& transport) {
    for (std::size_t index = 0; index < transfer_.bytes; ++index) {
      buffer_[index] = expected_at(index);
    }
    transport.send(transfer_);
  }

  void receive_over(tutti::Transport& transport) { transport.receive(transfer_); }

  [[nodiscard]] bool is_done(tutti::Transport& transport) { return transport.test(transfer_); }

  /// The bytes are right, and those past them untouched.
  [[nodiscard]] bool is_intact() const {
    for (std::size_t index = 0; index < buffer_.size(); ++index) {
      if (buffer_[index] != (index < transfer_.bytes ? expected_at(index) : std::byte{})) {
        return false;
      }
    }
    return true;
  }

 private:
  [[nodiscard]] std::byte expected_at(std::size_t index) const {
    return static_cast<std::byte>((stamp_ * 0x9e3779b9 + index + 1) * 0x9e3779b97f4a7c15 >> 56);
  }

  std::vector<std::byte> buffer_;
  std::size_t stamp_;
  tutti::Transfer transfer_;
};
