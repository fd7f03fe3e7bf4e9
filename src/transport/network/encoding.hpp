#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "transport/network/frame.hpp"

namespace tutti::network {

/// Leaves runs of zeros out of messages. A sender decides by itself, message by message.
class Encoder {
 public:
  /// Bounds on the plain bytes of one message, and of all that are staged at once.
  static constexpr std::size_t least_message_bytes = 1 << 10;
  static constexpr std::size_t most_message_bytes = 4 << 20;
  static constexpr std::size_t most_staged_bytes = 16 << 20;

  struct Unstage {
    std::size_t* staged_bytes;
    std::size_t bytes;

    void operator()(const std::byte* memory) const {
      *staged_bytes -= bytes;
      delete[] memory;
    }
  };
  /// The encoder outlives it.
  using Staged = std::unique_ptr<std::byte[], Unstage>;

  /// Until then it encodes nothing.
  void start(std::atomic<std::uint64_t>& spared_bytes) { spared_bytes_ = &spared_bytes; }

  /// If an encoding pays, it points `data` at one, and returns what holds that.
  Staged encode(std::span<std::byte>& data);

 private:
  std::atomic<std::uint64_t>* spared_bytes_ = nullptr;
  std::size_t staged_bytes_ = 0;
};

/// Puts as much of a message as has room there, from the bytes that have carried it. Throws if
/// those do not match the frame.
void land(const Frame& frame, std::span<const std::byte> carried, std::span<std::byte> room);

}  // namespace tutti::network
