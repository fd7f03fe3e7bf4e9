#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>

namespace tutti::bench {

/// Aligned to a page, as OSU's are, and already faulted in.
class Buffer {
 public:
  explicit Buffer(std::size_t bytes = 0)
      : data_(static_cast<std::byte*>(::operator new(bytes, page))), bytes_(bytes) {
    spoil();
  }

  [[nodiscard]] std::byte* data() const { return data_.get(); }

  /// Fills it with what no input or result holds: -1, or a NaN.
  void spoil() const { std::memset(data(), 0xff, bytes_); }

 private:
  static constexpr std::align_val_t page{4096};
  struct Release {
    void operator()(std::byte* data) const { ::operator delete(data, page); }
  };
  std::unique_ptr<std::byte, Release> data_;
  std::size_t bytes_;
};

}  // namespace tutti::bench
