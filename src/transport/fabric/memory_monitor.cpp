#include "transport/fabric/memory_monitor.hpp"

#include <fcntl.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_ext.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <stdexcept>

namespace tutti::fabric {

std::string_view kernel_monitor(std::uint32_t version) {
  // Earlier versions know no kdreg2, and ask for a kind of userfaultfd that takes privilege.
  const bool is_recent = version > FI_VERSION(1, 22);
  if (is_recent && access("/dev/kdreg2", R_OK) == 0) {
    return "kdreg2";
  }
  constexpr int user_mode_only = 1;
  const auto trial =
      static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | (is_recent ? user_mode_only : 0)));
  if (trial < 0) {
    return {};
  }
  close(trial);
  return "userfaultfd";
}

void forgo_registration_cache(const Library& library) {
  // A monitor that can watch no buffer, so that none is kept.
  static fi_ops_mem_monitor operations{
      .size = sizeof operations,
      .start = [](fid_mem_monitor*) { return 0; },
      .stop = [](fid_mem_monitor*) {},
      .subscribe = [](fid_mem_monitor*, const void*, std::size_t) { return -FI_ENOSYS; },
      .unsubscribe = [](fid_mem_monitor*, const void*, std::size_t) {},
      .valid = [](fid_mem_monitor*, const void*, std::size_t) { return false; }};
  static fid_mem_monitor monitor{.fid = {.fclass = FI_CLASS_MEM_MONITOR},
                                 .export_ops = &operations};
  fid* cache = nullptr;
  int result = library.open != nullptr
                   ? library.open(FI_VERSION(1, 13), "mr_cache", nullptr, 0, 0, &cache, nullptr)
                   : -FI_ENOSYS;
  if (result == 0) {
    result = fi_import_fid(cache, &monitor.fid, 0);
    fi_close(cache);
  }
  if (result != 0 && result != -FI_EBUSY) {
    throw std::runtime_error(
        "this libfabric could patch the memory calls that the host MPI patches; set "
        "FI_MR_CACHE_MONITOR=disabled");
  }
}

}  // namespace tutti::fabric
