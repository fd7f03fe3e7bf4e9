#include "transport/shm/crates.hpp"

#include <utility>

namespace tutti {

CrateStock::CrateStock(std::vector<Arena*> arenas, int own_index)
    : arenas_(std::move(arenas)),
      first_own_(static_cast<CrateNumber>(own_index) * CrateNumber{Arena::crate_count}) {
  stock_own(~std::uint64_t{0});
}

void CrateStock::stock_own(std::uint64_t which) {
  for (CrateNumber index = 0; index < Arena::crate_count; ++index) {
    if ((which >> index & 1) != 0) {
      held_[held_count_++] = first_own_ + index;
    }
  }
}

std::optional<CrateNumber> CrateStock::take() {
  if (held_count_ == 0) {
    // Pairs with the release in `keep`: the last reader is done with them.
    stock_own(maker_of(first_own_).returned_crates.value.exchange(0, std::memory_order_acquire));
  }
  return held_count_ == 0 ? std::nullopt : std::optional{held_[--held_count_]};
}

void CrateStock::keep(CrateNumber crate) {
  if (held_count_ < held_.size()) {
    held_[held_count_++] = crate;
  } else {
    maker_of(crate).returned_crates.value.fetch_or(std::uint64_t{1} << crate % Arena::crate_count,
                                                   std::memory_order_release);
  }
}

}  // namespace tutti
