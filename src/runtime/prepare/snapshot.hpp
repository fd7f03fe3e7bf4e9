#pragma once

#include <vector>

#include "execute/call.hpp"

namespace tutti {

/// A packed copy of one of the program's buffers, for a call that is to be made twice.
class Snapshot {
 public:
  Snapshot() = default;
  Snapshot(const UserBuffer& buffer, int block_count) { take_of(buffer, block_count); }

  /// It keeps its memory for the next one.
  void take_of(const UserBuffer& buffer, int block_count) {
    buffer_ = buffer;
    starts_.clear();
    std::size_t size = 0;
    for (int block = 0; block < block_count; size += buffer.size(block++)) {
      starts_.push_back(static_cast<std::int64_t>(size));
    }
    bytes.resize(size);
    take();
  }
  void take() { copy(buffer_, packed()); }
  void restore() { copy(packed(), buffer_); }

  [[nodiscard]] std::size_t start_of(int block) const {
    return static_cast<std::size_t>(starts_[static_cast<std::size_t>(block)]);
  }
  /// To stand in for the program's.
  [[nodiscard]] UserBuffer packed() {
    return {.base = reinterpret_cast<std::intptr_t>(bytes.data()),
            .stride = static_cast<std::int64_t>(buffer_.block_bytes),
            .block_bytes = buffer_.block_bytes,
            .offsets = buffer_.offsets != nullptr ? starts_.data() : nullptr,
            .sizes = buffer_.sizes};
  }

  std::vector<std::byte> bytes;

 private:
  void copy(const UserBuffer& from, const UserBuffer& to) const {
    for (int block = 0; block < std::ssize(starts_); ++block) {
      if (buffer_.size(block) != 0) {
        copy_block(from, block, to, block);
      }
    }
  }

  UserBuffer buffer_;
  std::vector<std::int64_t> starts_;
};

}  // namespace tutti
