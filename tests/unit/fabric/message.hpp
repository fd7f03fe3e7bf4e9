#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "transport/transport.hpp"

/// One end of a message whose header and bytes follow from its stamp. With a stamp that is no
/// multiple of 4, that many quarters of the bytes are runs of zeros.
class Message {
 public:
  /// The sender's end has `room` equal to `bytes`.
  Message(int peer, std::uint64_t tag, std::size_t bytes, std::size_t room, std::size_t stamp)
      : buffer_(room + guard_bytes, untouched),
        header_{.call = ~stamp, .tag = tag, .length = stamp + bytes},
        kept_bytes_(std::min(bytes, room)),
        transfer_{.peer = peer, .header = {.tag = tag}, .data = buffer_.data(), .bytes = room} {}

  void send_over(tutti::Transport& transport) {
    for (std::size_t index = 0; index < kept_bytes_; ++index) {
      buffer_[index] = expected_at(index);
    }
    transfer_.header = header_;
    is_send_ = true;
    transport.send(transfer_);
  }

  void receive_over(tutti::Transport& transport) { transport.receive(transfer_); }

  [[nodiscard]] bool is_done() const { return tutti::Transport::test(transfer_); }

  /// The header and bytes are right, and the bytes past them untouched.
  [[nodiscard]] bool is_intact() const {
    for (std::size_t index = 0; index < buffer_.size(); ++index) {
      if (buffer_[index] != (index < kept_bytes_ ? expected_at(index) : untouched)) {
        return false;
      }
    }
    return (is_send_ || transfer_.is_matched) && transfer_.bytes == kept_bytes_ &&
           transfer_.header.call == header_.call && transfer_.header.tag == header_.tag &&
           transfer_.header.length == header_.length;
  }

 private:
  static constexpr std::size_t guard_bytes = 16;
  static constexpr std::byte untouched{0xa5};

  [[nodiscard]] std::byte expected_at(std::size_t index) const {
    if (index / 256 % 4 < ~header_.call % 4) {
      return {};
    }
    return static_cast<std::byte>((header_.call * 0x9e3779b9 + index) * 0x9e3779b97f4a7c15 >> 56);
  }

  std::vector<std::byte> buffer_;
  tutti::Header header_;
  std::size_t kept_bytes_;
  bool is_send_ = false;
  tutti::Transfer transfer_;
};
