// Addresses differ from process to process, so ranks name a place in the code by module and offset.
#pragma once

#include <optional>
#include <vector>

#include "report/frame.hpp"

namespace tutti {

/// With no module if none holds the address, as with code that was compiled at run time.
CodeFrame frame_at(const void* address);

/// Adds the function, file and line, as far as they can be found. Any thread may call.
void find_line(CodeFrame& frame);

/// Turns places into single words, which mean the same in all ranks. For one thread at a time.
class PlaceNumbers {
 public:
  /// 0 for a null address.
  std::uint64_t number_of(const void* address) {
    const auto bits = reinterpret_cast<std::uintptr_t>(address);
    return last_.holds(bits) ? bits + last_.shift : look_up(bits);
  }
  /// None if this process has not loaded that module.
  static std::optional<CodeFrame> frame_of(std::uint64_t number);

 private:
  struct Range {
    std::uintptr_t begin = 0;
    std::uintptr_t bytes = 0;
    std::uint64_t shift = 0;  ///< From an address to its number.

    [[nodiscard]] bool holds(std::uintptr_t address) const { return address - begin < bytes; }
  };

  std::uint64_t look_up(std::uintptr_t address);

  Range last_;
  std::vector<Range> known_;
};

}  // namespace tutti
