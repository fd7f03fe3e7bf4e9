#include "transport/shm/tray.hpp"

namespace tutti {

bool Tray::open(std::size_t bytes, bool has_open_trays) {
  if (!is_read()) {
    return false;
  }
  SharedMemory& memory = neighbours_->memory();
  if (!memory.acquire(*lease_, bytes)) {
    for (std::size_t tray = 0; tray < Slot::tray_count; ++tray) {
      if (has_open_trays || !is_read(tray)) {
        return false;
      }
    }
    // The last reader may have finished just after the first attempt.
    if (!memory.acquire(*lease_, bytes)) {
      memory.acquire(*lease_, 0);
    }
  }
  __builtin_prefetch(&neighbours_->own().slot->messages_read[next_index_]);
  posted_.reset();
  posted_count_ = 0;
  used_ = lease_->region.offset();
  region_end_ = used_ + lease_->region.bytes();
  for (std::size_t at = 0; needs_clearing_ && at < notice_count_; ++at) {
    table_of(neighbours_->own())[at].stamp.store(0, std::memory_order_relaxed);
  }
  return true;
}

}  // namespace tutti
