#include "transport/fabric/machine.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <fstream>
#include <stdexcept>

namespace tutti::fabric {
namespace {

namespace fs = std::filesystem;

/// Empty if the folder cannot be read.
fs::directory_iterator entries_of(const fs::path& folder) {
  std::error_code ignored;
  return {folder, ignored};
}

int number_in(const fs::path& file) {
  int number = 0;
  std::ifstream(file) >> number;
  return number;
}

bool has_active_port(const fs::path& device) {
  constexpr int active = 4;
  return std::ranges::any_of(entries_of(device / "ports"), [](const fs::directory_entry& port) {
    return number_in(port.path() / "state") == active;
  });
}

}  // namespace

std::string fast_nic(const fs::path& classes) {
  for (const fs::directory_entry& device : entries_of(classes / "infiniband")) {
    std::string name = device.path().filename();
    const bool is_software = name.starts_with("rxe") || name.starts_with("siw");
    if (!is_software && has_active_port(device)) {
      return name;
    }
  }
  const fs::directory_iterator slingshot = entries_of(classes / "cxi");
  return slingshot == fs::directory_iterator() ? "" : slingshot->path().filename();
}

int interface_speed(const std::string& interface, const fs::path& classes) {
  return std::max(number_in(classes / "net" / interface / "speed"), 0);
}

std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

void reserve_descriptors(std::size_t count) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t needed =
      count + static_cast<std::size_t>(std::ranges::distance(entries_of("/proc/self/fd")));
  if (needed <= limit.rlim_cur) {
    return;
  }
  // On top of the old limit, which the program may have counted on.
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur + count, limit.rlim_max);
  if (needed > limit.rlim_cur || setrlimit(RLIMIT_NOFILE, &limit) != 0) {
    throw std::runtime_error(fmt::format(
        "the descriptor limit (ulimit -n) is {}, and libfabric needs {}", limit.rlim_max, needed));
  }
}

}  // namespace tutti::fabric
