// Buffers that change hands with their message.
//
// A cache line that always carries data the same way crosses between cores twice for each message:
// the writer must first take it back from its reader. A reader that keeps the buffer, and sends its
// own next message in it, writes to lines that it already has. That halves the crossings.
#pragma once

#include <optional>
#include <vector>

#include "transport/shm/arena.hpp"

namespace tutti {

/// Its maker's index on the host, times `Arena::crate_count`, plus which of that rank's it is.
using CrateNumber = std::uint32_t;

/// The crates that this process holds, whoever made them.
class CrateStock {
 public:
  CrateStock(std::vector<Arena*> arenas, int own_index);

  /// The one that was read last, and so is likeliest to be in this core's cache.
  std::optional<CrateNumber> take();
  /// Call it once the message has been read. A surplus goes back to its maker.
  void keep(CrateNumber crate);

  [[nodiscard]] std::byte* address(CrateNumber crate) const {
    return maker_of(crate).crates[crate % Arena::crate_count].bytes.data();
  }

 private:
  [[nodiscard]] Arena& maker_of(CrateNumber crate) const {
    return *arenas_[crate / Arena::crate_count];
  }
  void stock_own(std::uint64_t which);

  std::vector<Arena*> arenas_;
  CrateNumber first_own_;
  std::array<CrateNumber, 2 * Arena::crate_count> held_{};
  std::size_t held_count_ = 0;
};

}  // namespace tutti
