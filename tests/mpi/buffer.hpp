#pragma once

#include <cstddef>
#include <vector>

#include "items.hpp"

namespace suite {

/// Ways to describe the same run of items to MPI. Ranks may differ in them where nothing is
/// reduced.
enum class Form : std::uint8_t {
  plain,
  spaced,    ///< With a hole after each item.
  triples,   ///< Three items to a type.
  swapped,   ///< Neighbours change places: as dense as `plain`, but not contiguous.
  absolute,  ///< MPI_BOTTOM, with the address in the type.
};
inline constexpr int form_count = 5;
/// Every form can describe a multiple of this many items.
inline constexpr int items_in_any_form = 6;

/// Poisoned room for items between two guard zones, aligned for no vector register.
class Buffer {
 public:
  Buffer(const Item& item, Form form, std::size_t item_count);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  [[nodiscard]] void* pointer();
  [[nodiscard]] MPI_Datatype type() const { return type_; }
  /// So many items as a count or displacement of `type`.
  [[nodiscard]] int units(std::size_t items) const;

  void put(std::size_t index, const void* value);
  /// Whether the item there equals `value`. Poisons it again, so a peer that reads late gets junk.
  bool take(std::size_t index, const void* value);
  [[nodiscard]] bool is_all_poison() const;

 private:
  std::byte* start();
  std::byte* item_at(std::size_t index);

  const Item& item_;
  Form form_;
  std::vector<std::byte> bytes_;
  MPI_Datatype type_;
};

}  // namespace suite
