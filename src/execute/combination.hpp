// The second half of a short call: from the ranks' parts to this rank's output.
#pragma once

#include <array>
#include <bit>

#include "common/limits.hpp"
#include "common/numbers.hpp"
#include "execute/call.hpp"

namespace tutti {

/// `PartOf` gives the packed bytes that another rank has for this one.
template <typename PartOf>
class Combination {
 public:
  Combination(const Call& call, int me, int size, PartOf part_of)
      : call_(call), me_(me), size_(size), part_of_(part_of) {}

  [[gnu::always_inline]] void run(Collective collective) const {
    if (collective == Collective::bcast) {
      call_.output.write(0, 0, call_.bytes, part_of_(call_.root));
    } else if (collective == Collective::scan || collective == Collective::exscan) {
      copy().prefix(collective == Collective::scan ? me_ + 1 : me_);
    } else if (reduces(collective)) {
      reduce_all(sends_to_each(collective) ? me_ : 0);
    } else if (collective != Collective::barrier) {
      for (int rank = 0; rank < size_; ++rank) {
        if (const std::size_t bytes = call_.output.size(rank); rank != me_ && bytes != 0) {
          call_.output.write(rank, 0, bytes, part_of_(rank));
        }
      }
    }
  }

 private:
  struct alignas(cache_line_bytes) Temporary {
    std::array<std::byte, short_message_bytes> bytes;
  };

  /// Rare steps work on a copy, so that the usual ones can keep the members in registers.
  [[nodiscard]] Combination copy() const { return *this; }

  [[nodiscard]] std::size_t elements_in(std::size_t bytes) const {
    return static_cast<unsigned>(bytes) / static_cast<unsigned>(call_.reducer.element_bytes);
  }

  [[nodiscard]] const std::byte* operand(int rank, const std::byte* own) const {
    return rank == me_ ? own : part_of_(rank);
  }

  [[gnu::always_inline]] void reduce_all(int own_block) const {
    const std::size_t bytes = call_.input.size(own_block);
    const bool is_plain = call_.input.map == nullptr && call_.output.map == nullptr;
    if (size_ == 2 && is_plain && bytes > 0 && (own_block == 0 || !call_.is_in_place)) {
      const std::byte* own = call_.input.address(own_block);
      const std::byte* theirs = part_of_(1 - me_);
      call_.reducer(call_.output.address(0), me_ == 0 ? own : theirs, me_ == 0 ? theirs : own,
                    elements_in(bytes));
    } else if (bytes > 0) {
      copy().reduce_by_tree(own_block, bytes);
    }
  }

  [[gnu::noinline]] void reduce_by_tree(int own_block, std::size_t bytes) const {
    through_temporaries(own_block, bytes, [&](const std::byte* own, std::byte* out) {
      reduce_tree(0, size_, own, elements_in(bytes), out);
    });
  }

  /// Reduces ranks first..first+count-1, two or more, in the tree order.
  [[gnu::noinline]] void reduce_tree(int first, int count, const std::byte* own,
                                     std::size_t elements, std::byte* out) const {
    const auto left_count = static_cast<int>(std::bit_floor(static_cast<unsigned>(count - 1)));
    Temporary right_value;
    const auto subtree = [&](int from, int ranks, std::byte* room) -> const std::byte* {
      if (ranks == 1) {
        return operand(from, own);
      }
      reduce_tree(from, ranks, own, elements, room);
      return room;
    };
    const std::byte* left = subtree(first, left_count, out);
    const std::byte* right =
        subtree(first + left_count, count - left_count, right_value.bytes.data());
    call_.reducer(out, left, right, elements);
  }

  [[gnu::noinline]] void prefix(int count) const {
    if (count == 0) {
      return;
    }
    through_temporaries(0, call_.bytes, [&](const std::byte* own, std::byte* out) {
      const std::byte* so_far = operand(0, own);
      for (int rank = 1; rank < count; ++rank, so_far = out) {
        call_.reducer(out, so_far, operand(rank, own), elements_in(call_.bytes));
      }
      if (so_far != out) {
        copy_bytes(out, so_far, call_.bytes);
      }
    });
  }

  /// Gives `reduce` the own operand and room for the result, both packed and apart.
  template <typename Reduce>
  void through_temporaries(int own_block, std::size_t bytes, Reduce reduce) const {
    Temporary own_copy;
    Temporary result;
    const std::byte* own = call_.input.address(own_block);
    if (call_.input.map != nullptr || call_.is_in_place) {
      call_.input.read(own_block, 0, bytes, own_copy.bytes.data());
      own = own_copy.bytes.data();
    }
    if (call_.output.map == nullptr) {
      return reduce(own, call_.output.address(0));
    }
    reduce(own, result.bytes.data());
    call_.output.write(0, 0, bytes, result.bytes.data());
  }

  const Call& call_;
  int me_;
  int size_;
  PartOf part_of_;
};

}  // namespace tutti
