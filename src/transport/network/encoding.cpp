#include "transport/network/encoding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "reduce/zero_runs.hpp"

namespace tutti::network {

Encoder::Staged Encoder::encode(std::span<std::byte>& data) {
  if (spared_bytes_ == nullptr || data.size() < least_message_bytes ||
      data.size() > most_message_bytes || staged_bytes_ + data.size() > most_staged_bytes ||
      !seems_to_have_zeros(data)) {
    return {};
  }
  Staged staged{new std::byte[room_for_encoding(data.size())], {&staged_bytes_, data.size()}};
  staged_bytes_ += data.size();
  const std::size_t bytes = encode_zero_runs(data, staged.get());
  // A smaller gain would not pay for the receiver's work.
  if (bytes > data.size() - data.size() / 16) {
    return {};
  }
  spared_bytes_->fetch_add(data.size() - bytes, std::memory_order_relaxed);
  data = {staged.get(), bytes};
  return staged;
}

void land(const Frame& frame, std::span<const std::byte> carried, std::span<std::byte> room) {
  const bool is_encoded = frame.encoded_bytes != 0;
  if (carried.size() != frame.carried_bytes() ||
      (is_encoded && !decode_zero_runs(carried, frame.bytes, room))) {
    throw std::runtime_error(fmt::format("a message from rank {} is damaged", frame.source));
  }
  if (!is_encoded) {
    std::copy_n(carried.data(), std::min(carried.size(), room.size()), room.data());
  }
}

}  // namespace tutti::network
