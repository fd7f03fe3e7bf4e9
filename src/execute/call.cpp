#include "execute/call.hpp"

#include <algorithm>
#include <array>

namespace tutti {

void repack_block(const UserBuffer& from, int from_block, const UserBuffer& to, int to_block,
                  std::size_t bytes) {
  if (from.map == nullptr) {
    return to.write(to_block, 0, bytes, from.address(from_block));
  }
  if (to.map == nullptr) {
    return from.read(from_block, 0, bytes, to.address(to_block));
  }
  if (bytes == 0 || from.map->copy_to(*to.map, from.address(from_block), to.address(to_block),
                                      static_cast<std::int64_t>(bytes))) {
    return;
  }
  std::array<std::byte, 8192> piece;
  for (std::size_t offset = 0; offset < bytes; offset += piece.size()) {
    const std::size_t length = std::min(piece.size(), bytes - offset);
    from.read(from_block, offset, length, piece.data());
    to.write(to_block, offset, length, piece.data());
  }
}

}  // namespace tutti
