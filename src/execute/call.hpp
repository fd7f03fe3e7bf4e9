// A collective call in the executor's terms: bytes, with no MPI left in it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "common/collective.hpp"
#include "common/operation.hpp"
#include "datatype/type_map.hpp"
#include "reduce/copy.hpp"
#include "reduce/kernels.hpp"

namespace tutti {

/// One of the program's buffers, as blocks of the bytes of its type signature. A buffer that the
/// rank does not have is one whose blocks are empty.
struct UserBuffer {
  /// An address, kept as a number: with MPI_BOTTOM it is 0, and the type holds the rest.
  std::intptr_t base = 0;
  const TypeMap* map = nullptr;  ///< Null if each block is one run of bytes.
  std::int64_t stride = 0;
  std::size_t block_bytes = 0;  ///< Of the largest block.
  /// In the v-forms, each block's place and size.
  const std::int64_t* offsets = nullptr;
  const std::size_t* sizes = nullptr;

  [[nodiscard]] std::byte* address(int block) const {
    return reinterpret_cast<std::byte*>(base +
                                        (offsets != nullptr ? offsets[block] : block * stride));
  }
  [[nodiscard]] std::size_t size(int block) const {
    return sizes != nullptr ? sizes[block] : block_bytes;
  }
  [[gnu::always_inline]] void read(int block, std::size_t offset, std::size_t bytes,
                                   std::byte* into) const {
    if (map == nullptr) {
      copy_bytes(into, address(block) + offset, bytes);
    } else {
      map->pack(address(block), static_cast<std::int64_t>(offset), static_cast<std::int64_t>(bytes),
                into);
    }
  }
  [[gnu::always_inline]] void write(int block, std::size_t offset, std::size_t bytes,
                                    const std::byte* from) const {
    if (map == nullptr) {
      copy_bytes(address(block) + offset, from, bytes);
    } else {
      map->unpack(address(block), static_cast<std::int64_t>(offset),
                  static_cast<std::int64_t>(bytes), from);
    }
  }
};

/// A reduction that the program defined. It works on packed elements, as a `Kernel` does.
class UserOp {
 public:
  virtual ~UserOp() = default;
  virtual void apply(std::byte* out, const std::byte* left, const std::byte* right,
                     std::size_t element_count) = 0;
};

struct Reducer {
  Kernel kernel = nullptr;
  Operation operation{};  ///< The kernel's.
  UserOp* user_op = nullptr;
  std::size_t element_bytes = 1;

  void operator()(std::byte* out, const std::byte* left, const std::byte* right,
                  std::size_t element_count) const {
    if (kernel != nullptr) {
      kernel(out, left, right, element_count);
    } else {
      user_op->apply(out, left, right, element_count);
    }
  }
};

/// A block that goes to a rank, and one that comes from it. Either may be empty.
struct Edge {
  int rank = 0;
  std::uint32_t key = 0;  ///< Tells two ranks' edges apart; both ends give an edge the same one.
  /// An empty block is otherwise not sent. Both ends of an edge agree on this.
  bool sends_even_nothing = false;
  bool receives_even_nothing = false;
  UserBuffer out;
  UserBuffer in;
};

struct Call {
  Collective collective = Collective::barrier;
  /// The output overwrites the input, so a schedule may not run on them as they are.
  bool is_in_place = false;
  bool has_output = false;  ///< Even if it has no room.
  int root = 0;
  /// The vector's size, or that of the largest block that this rank knows of.
  std::size_t bytes = 0;
  UserBuffer input;
  UserBuffer output;
  Reducer reducer;
  /// In place of the input and output, if it `has_edges`. Both ends of each list them in one order.
  std::span<const Edge> edges;

  /// This rank has nothing to do. Where ranks share no size, it cannot tell from `bytes`.
  [[nodiscard]] bool is_empty() const {
    return bytes == 0 && collective != Collective::barrier && !lacks_common_size(collective);
  }
};

void repack_block(const UserBuffer& from, int from_block, const UserBuffer& to, int to_block,
                  std::size_t bytes);

/// The whole of a collective on a communicator of one rank, and any rank's own block in others.
[[gnu::always_inline]] inline void copy_block(const UserBuffer& from, int from_block,
                                              const UserBuffer& to, int to_block) {
  const std::size_t bytes = std::min(from.size(from_block), to.size(to_block));
  if (from.map == to.map && from.address(from_block) == to.address(to_block)) {
    return;
  }
  if (from.map == nullptr && to.map == nullptr) {
    copy_bytes(to.address(to_block), from.address(from_block), bytes);
  } else if (bytes != 0) {
    repack_block(from, from_block, to, to_block, bytes);
  }
}

}  // namespace tutti
