#include "buffer.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace suite {
namespace {

constexpr std::byte poison{0x5a};
constexpr std::size_t guard_items = 17;

MPI_Datatype derived_type(const Item& item, Form form, const void* address) {
  MPI_Datatype type{};
  if (form == Form::triples) {
    MPI_Type_contiguous(3, item.type, &type);
  } else if (form == Form::swapped) {
    constexpr std::array displacements = {1, 0};
    MPI_Type_create_indexed_block(2, 1, displacements.data(), item.type, &type);
  } else if (form == Form::spaced) {
    MPI_Type_create_resized(item.type, -static_cast<MPI_Aint>(item.origin),
                            static_cast<MPI_Aint>(2 * item.extent), &type);
  } else {
    MPI_Aint displacement = 0;
    MPI_Get_address(address, &displacement);
    MPI_Type_create_hindexed_block(1, 1, &displacement, item.type, &type);
  }
  MPI_Type_commit(&type);
  return type;
}

}  // namespace

Buffer::Buffer(const Item& item, Form form, std::size_t item_count)
    : item_(item),
      form_(form),
      bytes_((item_count * (form == Form::spaced ? 2 : 1) + 2 * guard_items) * item.extent, poison),
      type_(form == Form::plain ? item.type : derived_type(item, form, start() + item.origin)) {}

Buffer::~Buffer() {
  if (form_ != Form::plain) {
    MPI_Type_free(&type_);
  }
}

void* Buffer::pointer() { return form_ == Form::absolute ? MPI_BOTTOM : start() + item_.origin; }

int Buffer::units(std::size_t items) const {
  return static_cast<int>(items / (form_ == Form::triples ? 3 : form_ == Form::swapped ? 2 : 1));
}

void Buffer::put(std::size_t index, const void* value) {
  for (const auto [offset, bytes] : item_.fields) {
    std::memcpy(item_at(index) + offset, static_cast<const std::byte*>(value) + offset, bytes);
  }
}

bool Buffer::take(std::size_t index, const void* value) {
  const bool is_equal = item_.equal(item_at(index), value);
  for (const auto [offset, bytes] : item_.fields) {
    std::fill_n(item_at(index) + offset, bytes, poison);
  }
  return is_equal;
}

bool Buffer::is_all_poison() const {
  return bytes_[0] == poison && std::memcmp(&bytes_[0], &bytes_[1], bytes_.size() - 1) == 0;
}

std::byte* Buffer::start() { return bytes_.data() + guard_items * item_.extent; }

std::byte* Buffer::item_at(std::size_t index) {
  const std::size_t place = form_ == Form::spaced    ? 2 * index
                            : form_ == Form::swapped ? index ^ 1
                                                     : index;
  return start() + place * item_.extent;
}

}  // namespace suite
