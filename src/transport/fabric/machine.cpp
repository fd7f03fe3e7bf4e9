#include "transport/fabric/machine.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <vector>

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

std::vector<int> numbers_in(const fs::path& file) {
  std::ifstream stream(file);
  return {std::istream_iterator<int>(stream), {}};
}

/// -1 if unknown.
int numa_node_of(std::string domain, const fs::path& sysfs) {
  if (constexpr std::string_view efa_suffix = "-rdm"; domain.ends_with(efa_suffix)) {
    domain.resize(domain.size() - efa_suffix.size());
  }
  for (const char* kind : {"infiniband", "cxi", "net"}) {
    if (const auto node = numbers_in(sysfs / "class" / kind / domain / "device/numa_node");
        !node.empty()) {
      return node.front();
    }
  }
  return -1;
}

bool has_active_port(const fs::path& device) {
  constexpr int active = 4;
  return std::ranges::any_of(entries_of(device / "ports"), [](const fs::directory_entry& port) {
    return number_in(port.path() / "state") == active;
  });
}

}  // namespace

std::string fast_nic(const fs::path& sysfs) {
  for (const fs::directory_entry& device : entries_of(sysfs / "class/infiniband")) {
    std::string name = device.path().filename();
    const bool is_software = name.starts_with("rxe") || name.starts_with("siw");
    if (!is_software && has_active_port(device)) {
      return name;
    }
  }
  const fs::directory_iterator slingshot = entries_of(sysfs / "class/cxi");
  return slingshot == fs::directory_iterator() ? "" : slingshot->path().filename();
}

int interface_speed(const std::string& interface, const fs::path& sysfs) {
  return std::max(number_in(sysfs / "class/net" / interface / "speed"), 0);
}

int nic_distance(const std::string& domain, int node, const fs::path& sysfs) {
  const int nic_node = numa_node_of(domain, sysfs);
  if (nic_node < 0 || nic_node == node) {
    return 0;
  }
  // The row has a column for each node that exists, and their numbers may have gaps.
  const auto folder_of = [&sysfs](int number) {
    return sysfs / fmt::format("devices/system/node/node{}", number);
  };
  std::size_t column = 0;
  for (int lower = 0; lower < nic_node; ++lower) {
    std::error_code ignored;
    column += fs::exists(folder_of(lower), ignored) ? 1U : 0U;
  }
  const std::vector<int> row = numbers_in(folder_of(node) / "distance");
  return column < row.size() ? row[column] - std::ranges::min(row) : 1;
}

int own_numa_node() {
  unsigned node = 0;
  syscall(SYS_getcpu, nullptr, &node, nullptr);
  return static_cast<int>(node);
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
