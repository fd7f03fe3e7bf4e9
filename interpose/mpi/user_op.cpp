#include "mpi/user_op.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "common/numbers.hpp"
#include "mpi/native.hpp"

namespace tutti::mpi {
namespace {

/// How far a batch of elements may stretch in memory, unless it is a single one.
constexpr std::int64_t batch_span_bytes = 16 << 10;

/// Uninitialised room that starts on a cache line. A type's holes cost no memory, however wide.
class Room {
 public:
  explicit Room(std::int64_t bytes) {
    if (static_cast<std::size_t>(bytes) > near_.size()) {
      far_.reset(static_cast<std::byte*>(std::aligned_alloc(
          cache_line_bytes, round_up(static_cast<std::size_t>(bytes), cache_line_bytes))));
      if (!far_) {
        throw std::bad_alloc{};
      }
    }
  }

  [[nodiscard]] std::byte* data() { return far_ ? far_.get() : near_.data(); }

 private:
  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };

  alignas(cache_line_bytes) std::array<std::byte, batch_span_bytes> near_;
  std::unique_ptr<std::byte, Free> far_;
};

/// The buffer argument for elements whose byte at `displacement` lies at `address`.
void* base_for(const std::byte* address, std::int64_t displacement) {
  return reinterpret_cast<void*>(reinterpret_cast<std::intptr_t>(address) - displacement);
}

}  // namespace

void NativeUserOp::apply(std::byte* out, const std::byte* left, const std::byte* right,
                         std::size_t element_count) {
  const std::int64_t pitch = std::max(map_->size(), std::abs(map_->extent()));
  const auto batch = static_cast<std::size_t>(std::max<std::int64_t>(1, batch_span_bytes / pitch));
  // Packed copies are aligned as the program's own buffer only if its data starts at its base.
  const bool is_dense =
      map_->is_dense(static_cast<std::int64_t>(element_count)) && map_->lowest() == 0;
  for (std::size_t first = 0; first < element_count; first += batch) {
    const std::size_t at = first * static_cast<std::size_t>(map_->size());
    const auto count = static_cast<int>(std::min(batch, element_count - first));
    if (is_dense) {
      apply_to_dense(out + at, left + at, right + at, count);
    } else {
      apply_to_unpacked(out + at, left + at, right + at, count);
    }
  }
}

void NativeUserOp::apply_to_dense(std::byte* out, const std::byte* left, const std::byte* right,
                                  int count) const {
  // The function overwrites its right operand. The left one gets a copy too, as it may be a peer's
  // memory and nothing stops a function from using it as scratch.
  const std::int64_t bytes = count * map_->size();
  Room left_copy{bytes};
  copy_bytes(left_copy.data(), left, static_cast<std::size_t>(bytes));
  if (out != right) {
    copy_bytes(out, right, static_cast<std::size_t>(bytes));
  }
  require_success(PMPI_Reduce_local(left_copy.data(), out, count, type_, op_), "MPI_Reduce_local");
}

void NativeUserOp::apply_to_unpacked(std::byte* out, const std::byte* left, const std::byte* right,
                                     int count) const {
  const std::int64_t last = (count - 1) * map_->extent();
  // Rounded down to a cache line, so that members keep their alignment. The extent's worth of
  // slack lets a function assign whole structures, padding and all.
  const std::int64_t slack = std::abs(map_->extent());
  const std::int64_t lowest = (map_->lowest() + std::min<std::int64_t>(last, 0) - slack) &
                              ~static_cast<std::int64_t>(cache_line_bytes - 1);
  const std::int64_t span = map_->highest() + std::max<std::int64_t>(last, 0) + slack - lowest;
  const std::int64_t bytes = count * map_->size();
  Room left_room{span};
  Room right_room{span};
  void* left_base = base_for(left_room.data(), lowest);
  void* right_base = base_for(right_room.data(), lowest);
  map_->unpack(left_base, 0, bytes, left);
  map_->unpack(right_base, 0, bytes, right);
  require_success(PMPI_Reduce_local(left_base, right_base, count, type_, op_), "MPI_Reduce_local");
  map_->pack(right_base, 0, bytes, out);
}

}  // namespace tutti::mpi
