#include "algorithms/coded/packing_kernels.hpp"

#include <algorithm>
#include <bit>

#include "reduce/highway_targets.hpp"
#include "reduce/kernels.hpp"
#include "reduce/scalar_ops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "algorithms/coded/packing_kernels.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tutti::coded::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::size_t;

constexpr size_t row_bytes = 64;

struct Header {
  CodedLength length;
  std::int32_t width;
  std::uint64_t least;
};
static_assert(sizeof(Header) <= coded_header_bytes);

/// All arithmetic is unsigned and wraps, so sums are exact even where they overflow.
template <typename Word>
class Packer {
 public:
  static void pack(const TransformCall& call) {
    const size_t bytes = call.element_count * sizeof(Word);
    const size_t in_rows = bytes - bytes % row_bytes;
    Header header = range_of(call.reads[0], in_rows, is_signed_integer(call.operation.element));
    std::byte* rows = call.writes[0] + sizeof(Header);
    std::byte* rest = pack_rows(call.reads[0], in_rows, header, rows);
    std::memcpy(rest, call.reads[0] + in_rows, bytes - in_rows);
    header.length = static_cast<CodedLength>(rest + (bytes - in_rows) - call.writes[0]) -
                    CodedLength{sizeof(CodedLength)};
    scalar::store(call.writes[0], header);
  }

  static void unpack(const TransformCall& call) {
    const size_t bytes = call.element_count * sizeof(Word);
    const size_t in_rows = bytes - bytes % row_bytes;
    const std::byte* addend = call.reads[1];
    const std::byte* rest =
        unpack_rows(call.reads[0] + sizeof(Header), in_rows, scalar::load<Header>(call.reads[0]),
                    addend, call.writes[0]);
    if (addend == nullptr) {
      std::memcpy(call.writes[0] + in_rows, rest, bytes - in_rows);
    } else {
      scalar::combine<Word, scalar::Sum>(call.writes[0] + in_rows, rest, addend + in_rows,
                                         (bytes - in_rows) / sizeof(Word));
    }
  }

 private:
  using Tag = hn::CappedTag<Word, row_bytes / sizeof(Word)>;
  using Vector = hn::Vec<Tag>;
  static constexpr Tag tag{};
  static constexpr int word_bits = 8 * sizeof(Word);
  static constexpr size_t vector_bytes = hn::MaxLanes(Tag{}) * sizeof(Word);
  static constexpr size_t columns = row_bytes / vector_bytes;

  static HWY_INLINE Vector load(const std::byte* row, size_t column) {
    return hn::LoadU(tag, reinterpret_cast<const Word*>(row + column * vector_bytes));
  }

  static HWY_INLINE void store(Vector words, std::byte* row, size_t column) {
    hn::StoreU(words, tag, reinterpret_cast<Word*>(row + column * vector_bytes));
  }

  template <typename Visit>
  static HWY_INLINE void for_each_column(Visit visit) {
#pragma GCC unroll 4
    for (size_t column = 0; column < columns; ++column) {
      visit(column);
    }
  }

  static Header range_of(const std::byte* values, size_t bytes, bool is_signed) {
    if (bytes == 0) {
      return {};
    }
    // Signed comparisons are the cheaper ones.
    using Signed = std::make_signed_t<Word>;
    constexpr hn::RebindToSigned<Tag> signed_tag;
    const Word flip = is_signed ? Word{0} : static_cast<Word>(hwy::LimitsMin<Signed>());
    const auto key_at = [&](size_t at, size_t column) HWY_ATTR {
      return hn::BitCast(signed_tag, hn::Xor(load(values + at, column), hn::Set(tag, flip)));
    };
    hn::Vec<decltype(signed_tag)> lows[columns];
    hn::Vec<decltype(signed_tag)> highs[columns];
    for_each_column([&](size_t column)
                        HWY_ATTR { lows[column] = highs[column] = key_at(0, column); });
    for (size_t at = row_bytes; at < bytes; at += row_bytes) {
      for_each_column([&](size_t column) HWY_ATTR {
        lows[column] = hn::Min(lows[column], key_at(at, column));
        highs[column] = hn::Max(highs[column], key_at(at, column));
      });
    }
    std::array<Signed, 2 * row_bytes / sizeof(Word)> extremes{};
    for_each_column([&](size_t column) HWY_ATTR {
      hn::StoreU(lows[column], signed_tag, &extremes[2 * column * hn::Lanes(tag)]);
      hn::StoreU(highs[column], signed_tag, &extremes[(2 * column + 1) * hn::Lanes(tag)]);
    });
    const auto [low, high] = std::ranges::minmax(extremes);
    const auto span = static_cast<Word>(static_cast<Word>(high) - static_cast<Word>(low));
    return {.width = static_cast<std::int32_t>(std::bit_width(span)),
            .least = static_cast<Word>(static_cast<Word>(low) ^ flip)};
  }

  /// Returns the end of what it wrote.
  static std::byte* pack_rows(const std::byte* values, size_t bytes, Header header,
                              std::byte* out) {
    const Vector least = hn::Set(tag, static_cast<Word>(header.least));
    const int width = header.width;
    Vector pending[columns];
    for_each_column([&](size_t column) HWY_ATTR { pending[column] = hn::Zero(tag); });
    int used = 0;
    for (size_t at = 0; at < bytes; at += row_bytes) {
      const int room = word_bits - used;
      for_each_column([&](size_t column) HWY_ATTR {
        const Vector offsets = hn::Sub(load(values + at, column), least);
        pending[column] = hn::Or(pending[column], hn::ShiftLeftSame(offsets, used));
        if (width >= room) {
          store(pending[column], out, column);
          pending[column] = width > room ? hn::ShiftRightSame(offsets, room) : hn::Zero(tag);
        }
      });
      out += width >= room ? row_bytes : 0;
      used = (used + width) & (word_bits - 1);
    }
    if (used == 0) {
      return out;
    }
    for_each_column([&](size_t column) HWY_ATTR { store(pending[column], out, column); });
    return out + row_bytes;
  }

  /// Returns the end of what it read.
  static const std::byte* unpack_rows(const std::byte* in, size_t bytes, Header header,
                                      const std::byte* addend, std::byte* values) {
    const Vector least = hn::Set(tag, static_cast<Word>(header.least));
    const int width = header.width;
    const Vector mask = hn::Set(tag, static_cast<Word>((__uint128_t{1} << width) - 1));
    int used = 0;
    for (size_t at = 0; at < bytes; at += row_bytes) {
      const int room = word_bits - used;
      for_each_column([&](size_t column) HWY_ATTR {
        Vector offsets = width > 0 ? hn::ShiftRightSame(load(in, column), used) : hn::Zero(tag);
        if (width > room) {
          offsets = hn::Or(offsets, hn::ShiftLeftSame(load(in + row_bytes, column), room));
        }
        const Vector words = hn::Add(hn::And(offsets, mask), least);
        store(addend != nullptr ? hn::Add(words, load(addend + at, column)) : words, values + at,
              column);
      });
      in += width >= room ? row_bytes : 0;
      used = (used + width) & (word_bits - 1);
    }
    return used == 0 ? in : in + row_bytes;
  }
};

void pack(const TransformCall& call) {
  (size_of(call.operation.element) == 8 ? Packer<std::uint64_t>::pack
                                        : Packer<std::uint32_t>::pack)(call);
}

void unpack(const TransformCall& call) {
  (size_of(call.operation.element) == 8 ? Packer<std::uint64_t>::unpack
                                        : Packer<std::uint32_t>::unpack)(call);
}

constexpr PackingKernels kernels{pack, unpack};

}  // namespace
}  // namespace tutti::coded::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tutti::coded {

const PackingKernels& packing_kernels(InstructionSet set) {
  return *TUTTI_VERSION_FOR(set, kernels);
}

}  // namespace tutti::coded
#endif
